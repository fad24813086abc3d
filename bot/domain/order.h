// What a person asks for with "/perf", and the one reply that answers it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/series.h"

namespace perfsheriff {

// A comment, as it was first written.
struct Remark {
  std::string repo;         // Empty if it comes from a terminal.
  std::int64_t thread = 0;  // The number of its issue or pull request.
  std::int64_t id = 0;
  std::string author;  // A login, without "@".
  Time written_at;
  std::string text;
};

// The mark that a comparison leaves on a pull request's head.
struct CommitCheck {
  enum class State { Pending, Success, Failure, Error };

  std::string sha;
  State state = State::Pending;
  std::string description;  // Plain text.
  bool partial = false;  // Of some benchmarks or of a variant, so it does not replace the whole's.
};

constexpr auto names_of(CommitCheck::State) {
  return names("pending", "success", "failure", "error");
}

struct Order {
  enum class State {
    Heard,    // It is not yet known whether its author may ask, nor whether it is ours to answer.
    Working,  // On the first of its lines that has no answer.
    Done,
    Refused,  // And its author was told so.
    Ignored,
  };

  enum class Fault { BadInput, Failure };

  Id id = 0;
  State state = State::Heard;
  Remark remark;  // Without its text, of which only `lines` are kept.
  std::vector<std::string> lines;
  Id case_id = 0;  // If its thread is a case's issue.
  bool on_pull_request = false;

  std::vector<std::string> answers;  // Markdown, one for each line that is done.
  std::optional<Fault> fault;        // If a line could not be carried out.
  Id task = 0;                       // The current line's, once it has one.
  std::string progress;              // Likewise, in Markdown.
  std::optional<Time> progress_shown_at;
  std::optional<CommitCheck> check;
  Id compared = 0;  // The task that compared the pull request as it would be merged.

  std::int64_t reply_id = 0;  // GitHub's, once the outbox has posted it.

  bool from_terminal() const { return remark.repo.empty(); }
};

constexpr auto names_of(Order::State) {
  return names("heard", "working", "done", "refused", "ignored");
}

constexpr auto names_of(Order::Fault) { return names("bad_input", "failure"); }

}  // namespace perfsheriff
