#include "bot/analysis/suspect.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "bot/analysis/statistics.h"

namespace perfsheriff {
namespace {

// Four jumps in a window can be two spikes, or four commits. Five are the series' habit.
constexpr std::size_t kHabit = 5;
// For normal noise the fifth largest jump in a window is two deviations, and this makes three.
constexpr double kBeyondHabit = 1.5;
// The points whose median is the level before a step: two of them may be spikes.
constexpr std::size_t kPointsBeforeStep = 5;
// A step that was too small to show on its first night is sought this many nights back.
constexpr std::size_t kLongestStep = 10;
// The share of a move that one night must carry for it to be a step and no creep.
constexpr double kStepShare = 0.6;

bool has_value(const Point& point) { return point.status == Status::Ok && point.value; }

double level_of(std::span<const Point> points) {
  std::vector<double> values;
  for (const Point& point : points) values.push_back(*point.value);
  return median_of(values);
}

// The sizes of the latest moves from one point to the next that no commit explains, largest first.
// Tonight's is not among them: it is the one on trial.
std::vector<double> unexplained_jumps(std::span<const Point> window, const Watch& watch) {
  std::vector<double> jumps;
  if (window.empty()) return jumps;
  window = window.last(std::min(window.size(), kRecentPoints));
  const Point* previous = nullptr;
  for (const Point& point : window.first(window.size() - 1)) {
    if (!has_value(point)) continue;
    const auto lies_between = [&](std::int64_t position) {
      return previous->position < position && position <= point.position;
    };
    if (previous != nullptr && std::ranges::none_of(watch.explained, lies_between)) {
      jumps.push_back(std::abs(relative_move(*previous->value, *point.value)));
    }
    previous = &point;
  }
  std::ranges::sort(jumps, std::greater());
  return jumps;
}

Noise noise_from(std::span<const double> jumps, double threshold) {
  Noise noise{.smallest_change = threshold};
  if (jumps.size() < kHabit) return noise;
  // The median distance between two normal values, in deviations.
  constexpr double kMedianJump = 0.954;
  noise.usual = median_of(jumps) / kMedianJump;
  const double habit = jumps[kHabit - 1];
  noise.smallest_change = std::max(threshold, kBeyondHabit * habit);
  noise.too_noisy = passes(habit, threshold);
  return noise;
}

// It is raised on the first night without a value, and until it is confirmed, each time that the
// number of such nights doubles.
std::optional<Suspicion> suspect_loss(std::span<const Point> points, const Watch& watch) {
  const auto last_value = std::ranges::find_if(points.rbegin(), points.rend(), has_value);
  const auto nights = static_cast<std::size_t>(last_value - points.rbegin());
  // After very many, the window may have left out the last value.
  if (last_value == points.rend() || nights >= kRecentPoints) return std::nullopt;
  const auto is_later = [&](std::int64_t position) { return position > last_value->position; };
  if (!std::has_single_bit(nights) || std::ranges::any_of(watch.explained, is_later)) {
    return std::nullopt;
  }
  return Suspicion{.kind = loss_of(points.back().status),
                   .against = *last_value,
                   .before = *last_value->value,
                   .clarity = std::numeric_limits<double>::infinity()};
}

// Whether the last `nights` points are a step away from those before them.
std::optional<Suspicion> step_of(std::span<const Point> points, std::size_t nights, double bar) {
  const std::span<const Point> earlier = points.first(points.size() - nights);
  const std::span<const Point> since = points.last(nights);
  const double before = level_of(earlier.last(std::min(earlier.size(), kPointsBeforeStep)));
  const double after = level_of(since);
  if (!passes(relative_move(before, after), bar)) return std::nullopt;

  const auto share = [&](double from, double to) { return (to - from) / (after - before); };
  const auto has_moved = [&](const Point& point) { return share(before, *point.value) > 0.5; };
  if (share(*earlier.back().value, *since.front().value) < kStepShare ||
      !std::ranges::all_of(since, has_moved)) {
    return std::nullopt;
  }
  return Suspicion{SignalKind::Step, earlier.back(), before, after};
}

// How far one night alone must move.
double first_night_bar(const Noise& noise, double largest_jump, double threshold) {
  // A series that jumps by twice its threshold must outdo by far all that it did before.
  if (noise.smallest_change > 2 * kBeyondHabit * threshold) {
    return std::max(noise.smallest_change, 2 * largest_jump);
  }
  // In any other, a change of twice the threshold must be caught even on a lucky night.
  return std::min(noise.smallest_change, kBeyondHabit * threshold);
}

std::optional<Suspicion> suspect_step(std::span<const Point> points, std::size_t reach,
                                      double first_bar, double later_bar) {
  for (std::size_t nights = 1; nights < points.size() && nights <= reach; ++nights) {
    if (auto step = step_of(points, nights, nights == 1 ? first_bar : later_bar)) return step;
  }
  return std::nullopt;
}

std::optional<Suspicion> suspect_creep(std::span<const Point> points, const Noise& noise) {
  if (points.size() <= kAnchorPoints) return std::nullopt;
  const std::span<const Point> anchor =
      points.first(std::min(kAnchorPoints, points.size() - kAnchorPoints));
  const double before = level_of(anchor);
  const double after = level_of(points.last(kAnchorPoints));
  const double move = relative_move(before, after);
  // Tonight's build is the one that will be measured, so it must show the move itself.
  const double tonight = relative_move(before, *points.back().value);
  if (!passes(move, noise.smallest_change) || tonight / move < 0.5) return std::nullopt;
  return Suspicion{SignalKind::Creep, anchor.front(), before, after};
}

// Whether a move that was dismissed is being seen again, and has not grown.
bool repeats(const Doubt& doubt, double after, double threshold) {
  const double share = (after - doubt.before) / (doubt.after - doubt.before);
  return share > 0 && (share <= 1 || !passes(relative_move(doubt.after, after), threshold));
}

bool lacks_new_evidence(const Doubt& doubt, std::span<const Point> points, double after,
                        double threshold) {
  if (!repeats(doubt, after, threshold)) return false;
  const auto first = std::ranges::upper_bound(points, doubt.position, {}, &Point::position);
  const std::span<const Point> since(first, points.end());
  if (std::ssize(since) > doubt.patience) return false;
  if (since.size() < 2) return true;
  // A series that went back to its old level in between has moved anew.
  const double between = level_of(since.first(since.size() - 1));
  return (between - doubt.before) / (doubt.after - doubt.before) > 0.5;
}

void cast_doubt(Watch& watch, const Signal& signal, std::int64_t position) {
  // Four times the points halve the error of a level. The longest wait must fit in the window.
  constexpr int kFirstWait = 3;
  constexpr int kGrowth = 4;
  constexpr int kLongestWait = kRecentPoints - 2;
  if (!signal.before || !signal.after || signal.before == signal.after) return;
  // Most false alarms are spikes, so a second night at the same level is news already.
  int patience = signal.cause == Cause::Noise ? 0 : kFirstWait;
  if (watch.doubt && repeats(*watch.doubt, *signal.after, signal.threshold)) {
    patience = std::clamp(kGrowth * watch.doubt->patience, kFirstWait, kLongestWait);
  }
  watch.doubt = Doubt{position, *signal.before, *signal.after, patience};
}

void start_baseline(Watch& watch, std::int64_t position) {
  watch.baseline = std::max(watch.baseline, position);
  watch.doubt.reset();
}

void explain(Watch& watch, std::int64_t position) {
  watch.explained.insert(std::ranges::upper_bound(watch.explained, position), position);
  if (watch.explained.size() > kRecentPoints) watch.explained.erase(watch.explained.begin());
}

}  // namespace

Noise noise_of(std::span<const Point> window, const Watch& watch, double threshold) {
  return noise_from(unexplained_jumps(window, watch), threshold);
}

std::optional<Suspicion> suspect(std::span<const Point> window, const Watch& watch,
                                 double threshold) {
  std::vector<Point> points(std::ranges::lower_bound(window, watch.baseline, {}, &Point::position),
                            window.end());
  if (points.empty()) return std::nullopt;
  if (!has_value(points.back())) return suspect_loss(points, watch);
  // A point that was dismissed would make the return to normal look like a change.
  const std::int64_t tonight = points.back().position;
  std::erase_if(points, [&](const Point& point) {
    return !has_value(point) ||
           (watch.doubt && watch.doubt->position == point.position && point.position != tonight);
  });

  const std::vector<double> jumps = unexplained_jumps(window, watch);
  const Noise noise = noise_from(jumps, threshold);
  const std::optional<Suspicion> creep = suspect_creep(points, noise);
  // Before a move is called a creep, a step that explains it is sought as far back as the window
  // has no holes.
  const auto unbroken = static_cast<std::size_t>(
      std::ranges::count_if(window.last(std::min(window.size(), kRecentPoints)), has_value));
  const std::size_t reach = creep ? std::max<std::size_t>(unbroken, 3) - 2 : kLongestStep;
  const double first_bar = first_night_bar(noise, jumps.empty() ? 0 : jumps.front(), threshold);
  std::optional<Suspicion> found = suspect_step(points, reach, first_bar, noise.smallest_change);
  if (!found) found = creep;
  if (!found) return std::nullopt;
  if (watch.doubt && lacks_new_evidence(*watch.doubt, points, *found->after, threshold)) {
    return std::nullopt;
  }
  found->clarity = std::abs(relative_move(found->before, *found->after)) / noise.smallest_change;
  return found;
}

SignalKind loss_of(Status status) {
  if (status == Status::Timeout) return SignalKind::Timeout;
  return status == Status::Skipped ? SignalKind::Vanished : SignalKind::Failure;
}

void accept_change(Watch& watch, std::int64_t position) {
  start_baseline(watch, position);
  explain(watch, position);
}

void remember(Watch& watch, const Signal& signal, std::int64_t position) {
  if (signal.cause == Cause::Noise || signal.cause == Cause::Inconclusive) {
    cast_doubt(watch, signal, position);
  } else if (!signal.after) {
    // The baseline stays, so that a benchmark that comes back slower is held against it.
    explain(watch, position);
  } else if (signal.cause == Cause::Environment) {
    // It is not explained: a machine that keeps moving is noise like any other.
    start_baseline(watch, position);
  } else {
    accept_change(watch, position);
  }
}

}  // namespace perfsheriff
