#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "core/model/build.h"

namespace perfsheriff {

// A comment, as it was first written.
struct Comment {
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

struct CommandRequest {
  enum class State {
    Received,  // It is not yet known whether its author may ask, nor whether it is ours to answer.
    Working,   // On the first of its lines that has no answer.
    Done,
    Refused,  // And its author was told so.
    Ignored,
  };

  enum class Fault { BadInput, Failure };

  Id id = 0;
  State state = State::Received;
  Comment remark;  // Without its text, of which only `lines` are kept.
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

constexpr auto names_of(CommandRequest::State) {
  return names("heard", "working", "done", "refused", "ignored");
}

constexpr auto names_of(CommandRequest::Fault) { return names("bad_input", "failure"); }

// How far one repository's comments have been read.
struct PollCursor {
  Time newest;                        // By GitHub's clock.
  std::map<std::int64_t, Time> seen;  // The comments that the next poll will list again.
};

struct PollCursors {
  Time first_start;  // What was written earlier is never carried out.
  std::map<std::string, PollCursor> by_repo;
};

// An open issue that bears this project's marker.
struct OwnIssue {
  std::int64_t number = 0;
  std::string key;                 // As Case::key.
  std::vector<std::string> range;  // The commits of its case's two nightlies, if it names them.
};

struct CommentPoll {
  PollCursors bookmarks;
  std::vector<Comment> remarks;             // Oldest first. No bot's, and none that was edited.
  std::vector<std::int64_t> moved_by_hand;  // Issues that seem closed or reopened by a person.
  std::vector<OwnIssue> open_issues;
};

// What have people said and done since the last poll?
struct CommentPollQuestion {
  static constexpr const char* kKind = "news";
  using Answer = CommentPoll;

  PollCursors bookmarks;
};

struct ManualStateChange {
  bool open = false;
  std::string who;         // Who closed it, if GitHub tells.
  bool completed = false;  // Else it was closed as not planned, or for no stated reason.
  Time closed_at;
};

// Has a person closed or reopened our issue since we last wrote it?
struct ManualStateChangeQuestion {
  static constexpr const char* kKind = "hand_move";
  using Answer = std::optional<ManualStateChange>;

  std::int64_t issue = 0;
};

// Is this issue open because somebody has reopened it?
struct ReopenedQuestion {
  static constexpr const char* kKind = "reopened";
  using Answer = bool;

  std::int64_t issue = 0;
};

struct PermissionCheck {
  bool may_write = false;
  bool ours = false;  // Whether this instance answers there without being named.
  bool on_pull_request = false;
};

// May the author give orders, and on what thread were they given?
struct PermissionQuestion {
  static constexpr const char* kKind = "vetting";
  using Answer = PermissionCheck;

  Comment remark;
  bool on_a_case = false;
};

struct PullFacts {
  std::string head;
  std::string base_branch;
  std::string merge_commit;  // Empty unless it is merged.
  bool from_fork = true;
  bool pushed_since = false;
};

// What is this pull request's head, and may it have moved since then?
struct PullQuestion {
  static constexpr const char* kKind = "pull";
  using Answer = PullFacts;

  std::int64_t number = 0;
  Time since;
};

struct NamedRevision {
  Revision revision;
  Time committed_at;
  // Whether no branch or tag of the project holds it. GitHub serves any fork's commits by SHA.
  bool foreign = true;
  bool on_branch = false;
  std::optional<Revision> merge_base;  // With the branch.
  bool descends = false;               // From the question's ancestor.
};

// Which commit does a person mean, and where does it stand?
struct RevisionQuestion {
  static constexpr const char* kKind = "revision";
  using Answer = NamedRevision;

  std::string name;
  std::string branch;
  std::string ancestor;
  std::int64_t pull_request = 0;  // Whose ref leads to it, if any.
};

}  // namespace perfsheriff
