// Signals with one cause. One case, one issue, and the issue is a rendering of this struct.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/bisection.h"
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

// A fact about the machine, or a canary, that differs from the base's night.
struct MachineChange {
  std::string name;
  std::string before;
  std::string after;
};

struct Happening {
  Time time;
  std::string text;  // Plain text.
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
  Facts fingerprint;
  std::vector<MachineChange> machine_changes;
  std::vector<Happening> timeline;

  bool filed = false;             // Whether it has, or is about to have, an issue.
  std::optional<IssueRef> issue;  // GitHub's, once the outbox has made it.
};

// Whether one commit, and so its author, is blamed.
inline bool blames_a_commit(const Case& c) { return c.culprit && c.culprit->commits.size() == 1; }

}  // namespace perfsheriff
