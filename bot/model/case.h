#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/model/comparison.h"
#include "bot/model/lookup.h"
#include "bot/model/series.h"
#include "bot/model/signal.h"
#include "core/git/commit.h"

namespace perfsheriff {

// A cell of which the explanation says nothing.
struct UnmeasuredCell {
  std::string suite;
  Cell cell;
  std::string reason;
};

// The change that a culprit reverts.
struct Reverted {
  Commit commit;
  std::string parent;
  People people;
  std::vector<Comparison> effects;  // From its parent to it, if those were measured.
};

// Whether a later nightly still has the change.
struct LatestCheck {
  Revision revision;
  std::vector<Comparison> rows;  // From the nightly before the change to `revision`.
  std::size_t affected = 0;      // How many of them are nearer to the new level than to the old.
};

struct ChartPoint {
  std::string label;  // Of the build.
  double value = 0;
};

// The worst series over the latest builds.
struct Chart {
  Id series_id = 0;
  Series series;
  std::vector<ChartPoint> points;
};

// What an explanation asks and measures, in this order.
enum class ExplainStage {
  Revert,
  People,
  RevertedPeople,
  Matrix,
  Testbeds,
  Profile,
  Original,
  Done
};
constexpr auto names_of(ExplainStage) {
  return names("revert", "people", "reverted_people", "matrix", "testbeds", "profile", "original",
               "done");
}

struct Explanation {
  ExplainStage stage = ExplainStage::Revert;
  Duration spent{0};                  // Of machine time.
  std::vector<std::string> warnings;  // Plain text.
  std::vector<UnmeasuredCell> unmeasured;
  std::vector<FactChange> versions;  // What the two builds say of themselves, where it differs.
  std::vector<ProfileDifference> profiles;
  std::optional<Reverted> reverted;
  std::optional<LatestCheck> latest;
  std::optional<Chart> chart;
  std::vector<std::string> testbeds;  // Those on which the two builds have been compared.
};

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

struct TimelineEntry {
  Time time;
  std::string text;  // Plain text.
};

// The latest build that took back some of a regression. The case's signals say how much.
struct Fix {
  Revision revision;
  std::optional<Commit> commit;
};

// Whether an earlier case's regression still stands after a gain: the build with the gain, against
// itself with that case's culprit reverted.
struct RevertTest {
  Id case_id = 0;
  Id task = 0;                   // While it runs.
  std::vector<Comparison> rows;  // Empty if the revert conflicts or does not build.
};

// A measurement of what remains of a case at a nightly (bot/cases/fix_check.cpp).
struct FixCheck {
  enum class Stage { Level, Revert, Search };

  Stage stage = Stage::Level;
  Id task = 0;
  std::string testbed;
  Nightly nightly;
  std::vector<Comparison> levels;    // From the last unaffected build to the nightly.
  std::vector<Comparison> reverted;  // From the nightly without the culprit to the nightly.
};
constexpr auto names_of(FixCheck::Stage) { return names("level", "revert", "search"); }

// A person has closed the issue as completed, and so says that it is fixed.
struct FixClaim {
  enum class Stage { AwaitingBuild, Checking, Refuted };

  Stage stage = Stage::AwaitingBuild;
  std::string who;
  Time closed_at;  // By GitHub's clock. It tells this closing from a later one.
  Time heard_at;
};
constexpr auto names_of(FixClaim::Stage) { return names("awaiting_build", "checking", "refuted"); }

struct Waiver {
  std::string who;
  std::string reason;
  Time time;
  std::vector<Comparison> sizes;  // Which series, and how much.
  bool partial = false;           // It covers only those series.
  bool by_closing = false;        // No command gave it: the issue was closed as not planned.
};

// The pipeline has gone silent.
struct Stall {
  bool no_builds = false;  // Else builds arrive, but none is measured.
  Time since;
  std::string problem;
};

struct IssueRef {
  std::int64_t number = 0;
  std::string url;
  std::string repo;     // The `github.repo` in which the number counts.
  bool closed = false;  // As we last wrote it.
};

struct Case {
  Id id = 0;
  // Names it in markers. Unlike its number, it comes out the same if the store is lost.
  std::string key;
  CaseState state = CaseState::Suspected;
  std::optional<Dismissal> dismissal;
  std::string reason;  // Why it is in its state, in plain text.
  Time raised_at;

  std::string testbed;  // Where it was raised. Its signals may come from others too.
  Nightly base;
  Nightly affected;
  std::vector<Signal> signals;  // Clearest first.

  std::optional<Bisection> bisection;   // Of the whole range: it may hold other cases' culprits.
  std::optional<Culprit> culprit;       // This case's own.
  People people;                        // The culprit's, if it is a single commit.
  std::vector<Comparison> whole_suite;  // Every series, at the culprit and its parent.
  Explanation explanation;
  Facts fingerprint;
  std::vector<FactChange> machine_changes;  // Since the base's night.
  std::string run_url;                      // Of the Actions run that raised it, if one did.
  std::vector<TimelineEntry> timeline;
  std::vector<std::string> cc;  // Whom maintainers have added.

  bool swept = false;  // The machine moved, so the series that did not move were compared too.
  std::optional<ChangeFacts> change;  // Of its cause. Set once it waits to be booked.
  std::vector<RevertTest> revert_tests;
  bool booked = false;  // Whether its steps are in the ledger.

  std::optional<Fix> fix;
  std::optional<FixCheck> check;  // While one runs.
  std::optional<FixClaim> claim;
  std::optional<Waiver> waiver;
  std::optional<Stall> stall;  // Such a case has no builds and no signals.

  bool filed = false;             // Whether it has, or is about to have, an issue.
  std::optional<IssueRef> issue;  // GitHub's, once the outbox has made it.
};

inline bool is_closed(const Case& c) { return c.state > CaseState::Open; }

// Whether one commit, and so its author, is blamed.
inline bool blames_a_commit(const Case& c) { return c.culprit && c.culprit->commits.size() == 1; }

inline bool has_verdict(const Case& c, BisectVerdict verdict) {
  return !c.culprit && c.bisection && c.bisection->verdict == verdict;
}

// Whether a signal is what the case is about: not noise, nor another culprit's.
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

// The case's last unaffected build of the same kind as `later`, since a published build is never
// compared with a compiled one. It is of the other kind only if the case has no such build.
inline const Revision& last_unaffected(const Case& c, const Revision& later) {
  if (c.culprit && !(is_published(later) && is_published(c.base.revision)))
    return c.culprit->before;
  return own_version_step(c) != nullptr ? own_version_step(c)->before : c.base.revision;
}

// The name of the FactChange between the commits that two builds' own results name.
inline constexpr const char* kReportedCommit = "commit named by the results";

struct RevisionPair {
  const Revision& before;
  const Revision& after;
};

// The two published versions to which a case without a culprit is narrowed, if any.
const VersionStep* narrowed_version_step(const Case& c);

// The two nearest builds that are known to differ by the case's change. They point into the case.
RevisionPair bracketing_revisions(const Case& c);

// The versions and the facts about the machine that differ: between those two builds, and else
// between the case's two nightlies.
std::vector<FactChange> known_differences(const Case& c);

// The packages, companions and submodules that two revisions pin differently.
std::vector<FactChange> pins_that_differ(const Revision& before, const Revision& after);
// The facts that differ, with "none" on the side that lacks one.
std::vector<FactChange> facts_that_differ(Facts before, Facts after);
// Adds those of `more` whose names are new.
void add_changes(std::vector<FactChange>& changes, const std::vector<FactChange>& more);

Case case_on_same_range(const Case& from);

}  // namespace perfsheriff
