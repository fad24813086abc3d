// Signals with one cause. One case, one issue, and the issue is a rendering of this struct.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/bisection.h"
#include "bot/domain/explanation.h"
#include "bot/domain/questions.h"
#include "bot/domain/series.h"
#include "bot/domain/signal.h"

namespace perfsheriff {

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

enum class Dismissal { Noise, Inconclusive, Environment, NoChange, BenchmarkChanged, Joined };
constexpr auto names_of(Dismissal) {
  return names("noise", "inconclusive", "environment", "no_change", "benchmark_changed", "joined");
}

struct Happening {
  Time time;
  std::string text;  // Plain text.
};

// A later build that is, or may be, back at the old level.
struct Fix {
  Revision revision;
  Revision last_affected;
  std::vector<Comparison> rows;  // From the last unaffected build to `revision`.
  std::optional<Commit> commit;
};

struct Waiver {
  std::string who;
  std::string reason;
  Time time;
  std::vector<Comparison> sizes;  // Which series, and how much.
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
};

struct Case {
  Id id = 0;
  // Names it in markers. Unlike its number, it comes out the same if the store is lost.
  std::string key;
  CaseState state = CaseState::Suspected;
  std::optional<Dismissal> dismissal;
  std::string reason;  // Why it is in its state, in plain text.
  Time raised_at;

  std::string testbed;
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
  std::vector<Happening> timeline;
  std::vector<std::string> cc;  // Whom maintainers have added.

  std::optional<Fix> fix;  // While the case is open, it is still being verified.
  std::optional<Waiver> waiver;
  std::optional<Stall> stall;  // Such a case has no builds and no signals.

  bool filed = false;             // Whether it has, or is about to have, an issue.
  std::optional<IssueRef> issue;  // GitHub's, once the outbox has made it.
};

inline bool is_closed(const Case& c) { return c.state > CaseState::Open; }

// Whether one commit, and so its author, is blamed.
inline bool blames_a_commit(const Case& c) { return c.culprit && c.culprit->commits.size() == 1; }

// Whether a signal is what the case is about: not noise, nor another culprit's.
inline bool is_own(const Case& c, const Signal& signal) {
  if (!c.culprit) return signal.cause == Cause::Pending || signal.cause == Cause::Unexplained;
  return signal.cause == Cause::Commit &&
         (signal.commit.empty() ||
          std::ranges::count(c.culprit->commits, signal.commit, &Commit::sha) > 0);
}

}  // namespace perfsheriff
