// The nightly detector: online change detection for one series.
//
// The model is a piecewise-constant level with spiky noise. Levels are estimated by medians, and
// the noise by an order statistic of the series' recent unexplained jumps, so that a few outliers
// affect neither. The detector looks for three things:
// - a step: the latest points differ from the median of the nine before them, or two levels fitted
//   to the whole window differ by four standard errors;
// - a creep: the median of the last three points differs from the baseline;
// - a lost value: the benchmark fails, times out or vanishes.
//
// This is a screening test. A few interleaved rounds confirm or dismiss each alert (compare.h), so
// the detector favours recall, and alerts on the first night. A change-point model
// (change_points.h) would need several more nights. What must be bounded is the machine time that
// false alerts cost:
// - A move must pass the threshold. Unless the fit finds it, it must also pass 1.5 times the fifth
//   largest unexplained jump in the window. A series with five such jumps past its threshold is
//   reported as too noisy.
// - A noisy series still alerts after one night that moves by 1.2 times the threshold, until its
//   jumps pass twice the threshold. After that, a move must last two nights or be twice its largest
//   jump.
// - A dismissed move is raised again after 3, 12 and 30 more nights. If it was dismissed as noise,
//   it is first raised again on the next night. In a noisy series it is then compared with an
//   earlier build, in case the step came before the night on which it showed.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "bot/model/series.h"
#include "bot/model/signal.h"

namespace perfsheriff::analysis {

// The detector reads only a window of a series. The window has the first points from the baseline
// on, which give the accepted level, and the latest points, even if they precede the baseline.
inline constexpr std::size_t kAnchorPoints = 3;
inline constexpr std::size_t kRecentPoints = 32;
// The level before a step is the median of this many points, so four of them may be spikes.
inline constexpr std::size_t kPointsBeforeStep = 9;

struct SeriesNoise {
  // The standard deviation between nights, as a fraction. Unset with little history.
  std::optional<double> usual;
  // The smallest change that the series can show. At least its threshold.
  double smallest_change = 0;
  bool too_noisy = false;  // Whether its usual jumps pass its threshold.
};

struct SuspectedChange {
  SignalKind kind = SignalKind::Step;
  Point against;  // The point whose build is to be compared with tonight's.
  double before = 0;
  std::optional<double> after;  // Unset if there is no value any more.
  double clarity = 0;           // The size of the move, in units of `smallest_change`.
};

// In these functions, `window` holds the points described above, oldest first. A benchmark that has
// vanished has points with the status `Skipped`.
SeriesNoise estimate_noise(std::span<const Point> window, const DetectorState& state,
                           double threshold);
std::optional<SuspectedChange> detect_change(std::span<const Point> window,
                                             const DetectorState& state, double threshold);

// Call it when both builds of a rerun were at the signal's new level, the older being the nightly
// at `base`. Either the machine has changed, or the step came before `base` and noise hid it.
// Returns whether a rerun from an earlier build has yet to tell which.
bool needs_earlier_base(const Signal& signal, const DetectorState& state, std::int64_t base);

// A stricter screen, for a suite that cannot filter. Each rerun of one benchmark then costs as much
// as a night of all, while the next nights add evidence for free. Returns whether the change is so
// many standard errors that noise hardly ever gives it, and is a standard error past the threshold.
// Each further night at the new level makes the standard error smaller.
bool is_beyond_doubt(const SuspectedChange& change, std::span<const Point> window,
                     const DetectorState& state, double threshold);

// Whether so many of a testbed's series moved at once that the machine may have changed. A few
// among many are more likely to be noisy.
inline bool is_broad_move(std::size_t moved, std::size_t all) {
  constexpr std::size_t kOneSeriesIn = 8;
  return moved > 0 && kOneSeriesIn * moved >= all;
}

// The kind of signal for a point that has this status instead of a value.
SignalKind signal_kind_for(Status status);

// Starts a new baseline at a real change.
void accept_change(DetectorState& state, std::int64_t position);
// Updates the state once interleaved runs have confirmed or dismissed the signal at `position`.
void record_signal_outcome(DetectorState& state, const Signal& signal, std::int64_t position);

// The same for a series whose points are a chain of ratios, as on an ephemeral testbed. An error in
// one ratio stays in every later point, so the noise is a random walk. The last ratio is then
// better evidence than the level before it, and a slow rise is weaker evidence than usual.
std::optional<SuspectedChange> detect_chained_change(std::span<const Point> window,
                                                     const DetectorState& state, double threshold);

}  // namespace perfsheriff::analysis
