#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/comparison.h"
#include "bot/model/series.h"

namespace perfsheriff {

enum class SignalKind { Step, Creep, Failure, Timeout, Vanished };
constexpr auto names_of(SignalKind) {
  return names("step", "creep", "failure", "timeout", "vanished");
}

// A case accounts for each of its signals.
enum class SignalCause {
  Pending,
  Commit,
  Noise,
  Inconclusive,
  Environment,
  Benchmark,
  Unexplained
};
constexpr auto names_of(SignalCause) {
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
  SignalCause cause = SignalCause::Pending;
  std::string commit;  // The cause, if it is a commit. It may be another case's culprit.

  // Once some of the regression is fixed: the factor that remains (bot/domain/ledger.h).
  std::optional<double> remains;
  std::optional<Comparison> fix;  // The latest fix's own step, if that was measured.
};

// A move that interleaved runs did not bear out.
struct DismissedAlert {
  std::int64_t position = 0;
  double before = 0;
  double after = 0;
  int patience = 0;  // How many further points at that level are no new evidence.
};

// What is remembered of a series from one night to the next. Positions are Nightly::position.
struct DetectorState {
  std::int64_t baseline = 0;  // Where its last accepted level starts.
  // Its latest real changes. They say nothing about its noise.
  std::vector<std::int64_t> explained;
  std::optional<DismissedAlert> doubt;
};

}  // namespace perfsheriff
