// A case is a group of signals with one cause, and everything that is known about them. It has at
// most one issue, which bot/report renders from this struct. bot/cases/lifecycle.h describes the
// states that a case goes through.
//
// The compiler insists that a new member is listed in bot/model/json.cpp, and in
// case_on_same_range() (case.cpp). If it must survive when the culprit is reverted and merged
// again, also copy it in take_new_landing() (bot/cases/reconcile.cpp). If it is large, clear it in
// summarise() (bot/store/cases.cpp).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/model/code_finding.h"
#include "bot/model/comparison.h"
#include "bot/model/lookup.h"
#include "bot/model/series.h"
#include "bot/model/signal.h"
#include "core/model/build.h"

namespace perfsheriff {

// A suite's cell that the explanation could not measure, and why.
struct UnmeasuredCell {
  std::string suite;
  Cell cell;
  std::string reason;
};

// The original commit, if the culprit is a revert.
struct Reverted {
  Commit commit;
  std::string parent;
  People people;
  std::vector<Comparison> effects;  // Against its parent. Empty if not measured.
};

// Whether a later nightly still has the change.
struct LatestNightly {
  Revision revision;
  std::vector<Comparison> rows;  // From the nightly before the change to `revision`.
  std::size_t affected = 0;      // How many rows are nearer to the new level than to the old.
};

struct ChartPoint {
  std::string label;  // Names the build.
  double value = 0;
};

// The chart in the issue: the worst series over the latest builds.
struct Chart {
  Id series_id = 0;
  Series series;
  std::vector<ChartPoint> points;
};

// The lookups and measurements of an explanation, in order (bot/cases/explain.h).
enum class ExplainStage {
  Revert,
  Code,
  People,
  RevertedPeople,
  Matrix,
  Testbeds,
  Profile,
  RevertedChange,
  Done
};
constexpr auto names_of(ExplainStage) {
  return names("revert", "code", "people", "reverted_people", "matrix", "testbeds", "profile",
               "original", "done");
}

// What a case knows besides its culprit: the answers to the questions that people would ask next.
struct Explanation {
  ExplainStage stage = ExplainStage::Revert;
  Duration spent{0};                  // Machine time.
  std::vector<std::string> warnings;  // Plain text.
  std::vector<UnmeasuredCell> unmeasured;
  std::vector<FactChange> versions;  // The reported versions that differ between the two builds.
  std::vector<ProfileDifference> profiles;
  CodeFinding code;
  bool awaits_layout_test = false;  // The change may yet turn out to be an effect of layout.
  std::optional<Reverted> reverted;
  std::optional<LatestNightly> latest;
  std::optional<Chart> chart;
  std::vector<std::string> testbeds;  // Where the two builds have been compared so far.
};

// The order matters: every state after `Open` is closed.
enum class CaseState {
  Suspected,
  Confirming,
  Bisecting,
  Explaining,
  Open,
  Fixed,
  Accepted,
  Noise,
  Dismissed
};
constexpr auto names_of(CaseState) {
  return names("suspected", "confirming", "bisecting", "explaining", "open", "fixed", "accepted",
               "noise", "dismissed");
}

// Why a case was dismissed. `Joined` means that another case has taken over its signals.
enum class Dismissal {
  Noise,
  Inconclusive,
  Environment,
  NoChange,
  BenchmarkChanged,
  Joined,
  UnstableBuild
};
constexpr auto names_of(Dismissal) {
  return names("noise", "inconclusive", "environment", "no_change", "benchmark_changed", "joined",
               "unstable_build");
}

// One line of a case's history.
struct TimelineEntry {
  Time time;
  std::string text;  // Plain text.
};

// The latest build that fixed all or part of a regression. Signal::remains says how much is left.
struct Fix {
  Revision revision;
  std::optional<Commit> commit;
};

// Tests whether an improvement fixed the regression of the earlier case `case_id`. It compares the
// improved build with the same build in which that case's culprit is reverted.
struct RevertTest {
  Id case_id = 0;
  Id task = 0;                   // 0 once the task has ended.
  std::vector<Comparison> rows;  // Empty if the revert conflicts or does not build.
};

// A running measurement of how much of a regression is left at a nightly (bot/cases/fix_check.h).
struct FixCheck {
  enum class Stage { Compare, Revert, Search };  // Compare is stored as "level".

  Stage stage = Stage::Compare;
  Id task = 0;
  std::string testbed;
  Nightly nightly;
  std::vector<Comparison> compared;  // From the last unaffected build to the nightly.
  std::vector<Comparison> reverted;  // From the nightly without the culprit to the nightly.
};
constexpr auto names_of(FixCheck::Stage) { return names("level", "revert", "search"); }

// A person's claim that a regression is fixed, made by closing its issue as completed.
struct FixClaim {
  enum class Stage { AwaitingBuild, Checking, Refuted };

  Stage stage = Stage::AwaitingBuild;
  std::string who;
  Time closed_at;  // By GitHub's clock. It distinguishes this closing from a later one.
  // When the bot learnt of the closing, by its own clock.
  Time noticed_at;
};
constexpr auto names_of(FixClaim::Stage) { return names("awaiting_build", "checking", "refuted"); }

// A maintainer's acceptance of a regression at its measured size.
struct Waiver {
  std::string who;
  std::string reason;
  Time time;
  std::vector<Comparison> sizes;  // The accepted series and their sizes.
  bool partial = false;           // Only the series in `sizes` are waived.
  bool by_closing = false;        // Given by closing the issue as not planned, not by a command.
  // For a pull request, the head for which it was last given.
  std::string head;
  // It covers whatever that head measures. The Actions job of a fork cannot post its sizes.
  bool any_size = false;
};

// No nightly has been measured for too long (bot/nightly/polling.h).
struct Stall {
  bool no_builds = false;  // If false, builds arrive but none is measured.
  Time since;
  std::string problem;
};

struct IssueRef {
  std::int64_t number = 0;
  std::string url;
  std::string repo;     // The `github.repo` that the number refers to.
  bool closed = false;  // The state that the bot last set.
};

// Another filed case that the same nightly raised.
struct RelatedCase {
  Id id = 0;
  std::optional<IssueRef> issue;
};

// A case that a person has joined to this one (bot/cases/triage.h).
struct Duplicate {
  RelatedCase source;
  std::string commit;               // The commit that it blames, if any.
  std::vector<Signal> regressions;  // Copies of its own, without those that it had waived.
};

// The issue that another branch's instance has filed for the same change (bot/cases/follow_up.h).
// It is read from that issue's text, so it is only shown, and decides nothing.
struct OriginalIssue {
  std::int64_t number = 0;
  std::string url;
  std::string branch;
  std::string commit;      // Its culprit.
  bool same_diff = false;  // If false, only a commit message says that the change is the same.
  CaseState state = CaseState::Open;
  std::string waived_by;
  std::string waiver_reason;
  std::string fixed_by;  // A commit, if one is known.

  bool operator==(const OriginalIssue&) const = default;
};

// Has another instance filed an issue for one of these commits, or for this diff?
struct OriginalIssueQuestion {
  static constexpr const char* kKind = "original_issue";
  using Answer = std::optional<OriginalIssue>;

  std::vector<std::string> commits;
  std::string patch;       // As ChangeFacts::patch.
  std::int64_t known = 0;  // The number in the last answer, which saves the search.
};

struct Case {
  Id id = 0;
  // Identifies the case in the hidden markers of its posts. Unlike `id`, it comes out the same if
  // the store is lost and the case is raised again.
  std::string key;
  CaseState state = CaseState::Suspected;
  std::optional<Dismissal> dismissal;
  std::string reason;  // Why the case is in its state, in plain text.
  Time raised_at;

  std::string testbed;  // Where it was raised. Signals from other testbeds may join later.
  // The nightlies before and after the change.
  Nightly base;
  Nightly affected;
  std::vector<Signal> signals;  // Clearest first.

  std::optional<Bisection> bisection;  // Of the whole range, so it may list other cases' culprits.
  std::optional<Culprit> culprit;      // The one that this case is about.
  People people;                       // Who to notify, if the culprit is a single commit.
  std::vector<Comparison>
      whole_suite;  // Every series, compared across the change: see bracketing_revisions().
  Explanation explanation;
  Facts fingerprint;
  std::vector<FactChange> machine_changes;  // Since the night of `base`.
  std::string run_url;                      // The GitHub Actions run that raised the case, if any.
  std::vector<TimelineEntry> timeline;
  std::vector<std::string> cc;  // People whom maintainers have added to the issue.

  // The machine changed, so the series without a signal were compared too.
  bool compared_all_series = false;
  // What the culprit changes. Set, even if empty, once the case is ready to enter the ledger.
  std::optional<ChangeFacts> change;
  std::vector<RevertTest> revert_tests;
  bool booked = false;  // Whether its steps have been entered in the ledger.

  std::optional<Fix> fix;
  std::optional<FixCheck> check;  // Set while a fix check runs.
  std::optional<FixClaim> claim;
  std::optional<Waiver> waiver;
  std::optional<Stall> stall;  // A case about a stall has no builds and no signals.

  std::optional<RelatedCase> duplicate_of;  // The case whose issue now tracks this one.
  std::vector<Duplicate> duplicates;
  std::optional<OriginalIssue> original;

  bool filed = false;             // Whether it has, or is about to have, an issue.
  std::optional<IssueRef> issue;  // Set once the outbox has created the issue.
  // Not stored. Before rendering the issue, fill it with store::cases::of_same_night.
  std::vector<RelatedCase> related;
};

inline bool is_closed(const Case& c) { return c.state > CaseState::Open; }

// Whether the change is narrowed down to exactly one commit.
inline bool has_single_culprit(const Case& c) {
  return c.culprit && c.culprit->commits.size() == 1;
}

// Whether the change begins at that commit, but the layout test failed or could not decide, and no
// maintainer has named the commit since.
inline bool is_layout_undecided(const Case& c) {
  return has_single_culprit(c) && c.culprit->named_by.empty() &&
         c.explanation.code.layout.outcome == LayoutOutcome::Undecided;
}

// Whether the case blames that commit, and so its author. It does not if the commit may only have
// moved the code.
inline bool blames_a_commit(const Case& c) {
  return has_single_culprit(c) && !c.explanation.awaits_layout_test &&
         !is_layout_effect(c.explanation.code) && !is_layout_undecided(c);
}

// Whether the case has no culprit, and its bisection ended with this verdict.
inline bool has_verdict(const Case& c, BisectVerdict verdict) {
  return !c.culprit && c.bisection && c.bisection->verdict == verdict;
}

// Whether the signal belongs to the case's own cause, and is not noise or another culprit's effect.
inline bool is_own(const Case& c, const Signal& signal) {
  if (!c.culprit)
    return signal.cause == SignalCause::Pending || signal.cause == SignalCause::Unexplained;
  return signal.cause == SignalCause::Commit &&
         (signal.commit.empty() ||
          std::ranges::count(c.culprit->commits, signal.commit, &Commit::sha) > 0);
}

inline bool is_waived(const Case& c, const Signal& signal) {
  const auto covers = [&](const Comparison& size) { return size.series.key == signal.series.key; };
  return c.waiver && (!c.waiver->partial || std::ranges::any_of(c.waiver->sizes, covers));
}

// The step between published versions that the case is about, or that holds its culprit.
inline const VersionStep* own_version_step(const Case& c) {
  if (!c.bisection || c.bisection->version_steps.empty()) return nullptr;
  return &c.bisection->version_steps.front();
}

// The last unaffected build to compare `later` with. A published build is never compared with a
// compiled one, so the result is of the same kind as `later` if the case has such a build.
inline const Revision& last_unaffected(const Case& c, const Revision& later) {
  if (c.culprit && !(is_published(later) && is_published(c.base.revision)))
    return c.culprit->before;
  return own_version_step(c) != nullptr ? own_version_step(c)->before : c.base.revision;
}

// The FactChange::name for the commit that a build's own results report.
inline constexpr const char* kReportedCommit = "commit named by the results";

struct RevisionPair {
  const Revision& before;
  const Revision& after;
};

// The two published versions that a case without a culprit is narrowed to, or null.
const VersionStep* narrowed_version_step(const Case& c);

// The two closest builds that are known to differ by the case's change. The result refers into `c`.
RevisionPair bracketing_revisions(const Case& c);

// The package versions and machine facts that differ between those two builds, followed by any
// others that differ between the case's two nightlies.
std::vector<FactChange> known_differences(const Case& c);

// The packages, companions and submodules that two revisions pin differently.
std::vector<FactChange> pins_that_differ(const Revision& before, const Revision& after);
// The facts that differ, with "none" on the side that lacks one.
std::vector<FactChange> facts_that_differ(Facts before, Facts after);
// Appends the entries of `more` whose names are not in `changes` yet.
void add_changes(std::vector<FactChange>& changes, const std::vector<FactChange>& more);

// A new, unsaved case with the testbed, nightlies and machine facts of `from`, for splitting a
// case.
Case case_on_same_range(const Case& from);

}  // namespace perfsheriff
