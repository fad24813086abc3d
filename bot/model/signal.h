// What the detector (bot/analysis) reports about a series, and what it remembers between nights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/comparison.h"
#include "bot/model/series.h"

namespace perfsheriff {

// A step is a sudden change of level. A creep is a gradual one, which no single night explains.
enum class SignalKind { Step, Creep, Failure, Timeout, Vanished };
constexpr auto names_of(SignalKind) {
  return names("step", "creep", "failure", "timeout", "vanished");
}

// What a case has found to be the cause of a signal. `Pending` means that the investigation is not
// over, `Benchmark` that the benchmark itself changed, and `Unexplained` that the change is real
// but no commit was found.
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

  // The levels in the nightly history. They only raise a suspicion, and never decide a verdict.
  std::optional<double> before;
  std::optional<double> after;
  std::optional<double> noise;  // The usual change from night to night, as a fraction.

  // The result of interleaved runs: first of the case's two nightlies, and after the bisection of
  // the culprit and its parent.
  std::optional<Comparison> rerun;
  SignalCause cause = SignalCause::Pending;
  std::string commit;  // Set if the cause is a commit. It may be another case's culprit.

  // The harm factor (bot/model/ledger.h) that is left of the regression. Unset until some of it is
  // fixed, and 1 when all of it is.
  std::optional<double> remains;
  std::optional<Comparison> fix;  // The effect of the latest fix, if that was measured.
};

// A change in the history that interleaved runs did not confirm. The detector remembers it so that
// it does not raise the same change every night.
struct DismissedAlert {
  std::int64_t position = 0;
  double before = 0;
  double after = 0;
  int points_to_ignore =
      0;  // How many more points at the new level to ignore before raising it again.
};

// What the detector remembers about a series between nights. Positions are Nightly::position.
struct DetectorState {
  std::int64_t baseline = 0;  // The position at which the last accepted level starts.
  // The positions of the latest confirmed changes. The noise estimate leaves them out.
  std::vector<std::int64_t> explained;
  // The latest change that was raised and not confirmed.
  std::optional<DismissedAlert> dismissed_alert;
  // Its suite is large and cannot filter, so a rerun of this series runs all the others too.
  bool runs_whole_suite = false;
};

}  // namespace perfsheriff
