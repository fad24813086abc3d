// A night's look at one series. A suspicion is cheap, since a few interleaved rounds settle it, so
// it is raised on the first night and on little evidence. What has to be bounded is the machine
// time that false ones cost: a move must stand out from the series' own unexplained jumps, and one
// that was dismissed waits for new evidence.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "bot/domain/series.h"
#include "bot/domain/signal.h"
#include "bot/domain/watch.h"

namespace perfsheriff {

// All that a night reads of a series: its first points from the baseline on, which give the
// accepted level, and its latest points, from before the baseline too.
inline constexpr std::size_t kAnchorPoints = 3;
inline constexpr std::size_t kRecentPoints = 32;

struct Noise {
  std::optional<double> usual;  // From night to night, as a fraction. Unset with little history.
  double smallest_change = 0;   // That the series can show. At least its threshold.
  bool too_noisy = false;       // For its threshold.
};

struct Suspicion {
  SignalKind kind = SignalKind::Step;
  Point against;  // The point whose build tonight's is to be compared with.
  double before = 0;
  std::optional<double> after;  // Unset if there is no value any more.
  double clarity = 0;           // The move, in units of the smallest change.
};

// In both, `window` holds those points, oldest first. A benchmark that has vanished has points
// with the status `Skipped`.
Noise noise_of(std::span<const Point> window, const Watch& watch, double threshold);
std::optional<Suspicion> suspect(std::span<const Point> window, const Watch& watch,
                                 double threshold);

// What it is called when a point has this status in place of a value.
SignalKind loss_of(Status status);

// Starts a new baseline at a real change.
void accept_change(Watch& watch, std::int64_t position);
// What a series remembers once interleaved runs have spoken about its point at `position`.
void remember(Watch& watch, const Signal& signal, std::int64_t position);

}  // namespace perfsheriff
