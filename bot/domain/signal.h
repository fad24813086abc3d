#pragma once

#include <optional>
#include <string>

#include "bot/domain/comparison.h"
#include "bot/domain/series.h"

namespace perfsheriff {

enum class SignalKind { Step, Creep, Failure, Timeout, Vanished };
constexpr auto names_of(SignalKind) {
  return names("step", "creep", "failure", "timeout", "vanished");
}

// A case accounts for each of its signals.
enum class Cause { Pending, Commit, Noise, Inconclusive, Environment, Benchmark, Unexplained };
constexpr auto names_of(Cause) {
  return names("pending", "commit", "noise", "inconclusive", "environment", "benchmark",
               "unexplained");
}

// A change in a series past its threshold, or a benchmark that starts to fail, time out or vanish.
struct Signal {
  Series series;
  SignalKind kind = SignalKind::Step;
  double threshold = 0;
  bool worse = true;

  // What the history shows. It raises a suspicion, and never convicts.
  std::optional<double> before;
  std::optional<double> after;
  std::optional<double> noise;  // From night to night, as a fraction.

  // What interleaved runs show: of the case's two builds, then of the culprit and its parent.
  std::optional<Comparison> rerun;
  Cause cause = Cause::Pending;
  std::string commit;  // The cause, if it is a commit. It may be another case's culprit.

  // Once some of the regression is fixed: the factor that remains (bot/domain/ledger.h).
  std::optional<double> remains;
  std::optional<Comparison> fix;  // The latest fix's own step, if that was measured.
};

}  // namespace perfsheriff
