// The check of one pull request head, and the lookups (bot/model/lookup.h) about pull requests and
// the merge queue that it involves. bot/pulls runs the check.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/comparison.h"

namespace perfsheriff {

// Something that keeps a check from passing, unless it is excused.
struct Objection {
  enum class Kind {
    Regressed,
    Broken,   // The benchmark works at the base, and fails at the head.
    Removed,  // Only the base reports the benchmark.
    Unclear,  // It seems to have moved past its threshold, but that could not be proved.
    NotRun,   // A suite cell gave no result. The row's key has no benchmark name.
  };
  enum class Excuse { None, Waived, Layout };

  Kind kind = Kind::Regressed;
  Comparison row;
  double threshold = 0;
  Excuse excuse = Excuse::None;

  bool is_open() const { return excuse == Excuse::None; }
};

constexpr auto names_of(Objection::Kind) {
  return names("regressed", "broken", "removed", "unclear", "not_run");
}
constexpr auto names_of(Objection::Excuse) { return names("none", "waived", "layout"); }

// The options with which a command narrows or varies what is measured.
struct Selection {
  std::optional<std::string> tests;
  std::optional<std::string> suite;
  std::optional<std::string> testbed;
  std::optional<std::string> variant;
};

struct PullCheck {
  enum class Scope {
    Whole,       // Sets the required status of a pull request's head, and edits its one comment.
    Partial,     // Measures a Selection, so it has a status of its own.
    MergeGroup,  // Sets the required status of a commit in the merge queue.
  };
  enum class State {
    Starting,  // Waits for lookups.
    Measuring,
    TestingLayout,
    AwaitsMaintainer,  // The head is a fork's, so nothing runs until `/perf compare`.
    Done,
    Failed,     // It could not measure, and `reason` says why.
    Cancelled,  // `reason` says why.
  };

  Id id = 0;
  std::int64_t pull_request = 0;
  Scope scope = Scope::Whole;
  std::string head;
  std::string base_branch;
  std::string base;  // A merge group's parent. If empty, the base is the merge base.
  bool foreign = false;
  Selection selection;
  Time started_at;

  std::vector<Id> requests;     // The commands that asked for it. Empty if it is automatic.
  std::vector<std::string> cc;  // The logins of those commands' authors.
  // Set if one Actions job runs the whole check, and publishes it without the outbox. It is the
  // machine time that the job has for all testbeds.
  std::optional<Duration> job_budget;
  bool polled = false;  // A merge group that a poll has listed, so its absence means that it ended.

  State state = State::Starting;
  std::vector<Id> comparisons;  // One task for each testbed.
  std::vector<Id> layout_tests;
  std::string progress;  // Markdown.
  std::string reason;    // Plain text.
  bool cancelled_by_hand = false;

  // Set in the state Done.
  std::vector<Objection> objections;
  std::string counts;       // Plain text, such as "1 improved, 40 unchanged."
  std::string details;      // The comparison, in Markdown.
  bool noteworthy = false;  // Something changed, so even an automatic check posts a comment.

  std::optional<Waiver> waiver;  // The pull request's.
  std::string queued_head;       // For a merge group with a waiver, the head of its pull request.

  // These two are about the pull request's other checks, and are filled in by the store.
  std::int64_t comment_id = 0;  // The comment that this or an earlier check posted.
  bool superseded = false;      // A later check of the same scope owns that comment.

  bool is_active() const { return state <= State::TestingLayout; }
  // Whether the waiver was given for the very code that this check measures.
  bool is_waived_head() const {
    return waiver && !waiver->head.empty() && (waiver->head == head || waiver->head == queued_head);
  }
  bool is_waived_at_any_size() const { return is_waived_head() && waiver->any_size; }
};

constexpr auto names_of(PullCheck::Scope) { return names("whole", "partial", "merge_group"); }
constexpr auto names_of(PullCheck::State) {
  return names("starting", "measuring", "testing_layout", "awaits_maintainer", "done", "failed",
               "cancelled");
}

// The state of the commit status that a check sets.
enum class CheckResult { Pending, Success, Failure, Error };
constexpr auto names_of(CheckResult) { return names("pending", "success", "failure", "error"); }

CheckResult result_of(const PullCheck& check);

// What decides whether a pull request needs a check.
struct PullState {
  std::int64_t number = 0;
  std::string head;
  std::string base_branch;
  bool open = false;
  bool draft = false;
  bool from_fork = true;
  std::vector<std::string> labels;
  Time updated_at;
};

// What is this pull request's state now? It is closed if it does not exist.
struct PullStateQuestion {
  static constexpr const char* kKind = "pull_state";
  using Answer = PullState;

  std::int64_t number = 0;
};

// Which pull requests to the watched branch are open? The most recently updated come first.
struct OpenPullsQuestion {
  static constexpr const char* kKind = "open_pulls";
  using Answer = std::vector<PullState>;

  int pages = 1;  // Of 100 pull requests each.
};

// Which checks do the comments on this pull request record (bot/tracker/pull_checks.h)?
struct RecordedChecksQuestion {
  static constexpr const char* kKind = "recorded_checks";
  using Answer = std::vector<PullCheck>;

  std::int64_t pull_request = 0;
};

// The commit with which a merge queue tests one pull request on top of those ahead of it.
struct MergeGroup {
  std::int64_t pull_request = 0;  // 0 if it is unknown.
  std::string head;
  std::string base;
  std::string base_branch;
  bool ended = false;  // It was merged, or has left the queue.
};

// Which merge groups does the watched branch's queue hold?
struct MergeQueueQuestion {
  static constexpr const char* kKind = "merge_queue";
  using Answer = std::vector<MergeGroup>;

  std::string branch;
};

}  // namespace perfsheriff
