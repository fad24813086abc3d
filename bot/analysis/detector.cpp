#include "bot/analysis/detector.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>

#include "bot/analysis/statistics.h"

namespace perfsheriff::analysis {
namespace {

// Four jumps in a window can be two spikes or four commits. Five show that the series is noisy.
constexpr std::size_t kNoiseRank = 5;
// For normal noise, the fifth largest jump in a window is two standard deviations. This factor
// makes it three.
constexpr double kNoiseMargin = 1.5;
// A step that was too small to show on its first night is searched for this many nights back.
constexpr std::size_t kLongestStep = 10;
// A move is a step, and not a creep, if one night carries this fraction of it.
constexpr double kStepShare = 0.5;

bool has_value(const Point& point) { return point.status == Status::Ok && point.value; }

std::vector<double> point_values(std::span<const Point> points) {
  std::vector<double> values;
  values.reserve(points.size());
  for (const Point& point : points) values.push_back(*point.value);
  return values;
}

double median_level(std::span<const Point> points) { return median_of(point_values(points)); }

// The points from this position on.
std::span<const Point> points_from(std::span<const Point> points, std::int64_t position) {
  return {std::ranges::lower_bound(points, position, {}, &Point::position), points.end()};
}

// The standard error of the difference between two levels that rest on so many points each.
double error_of_step(double deviation, std::size_t before, std::size_t after) {
  return deviation * std::sqrt(1 / static_cast<double>(before) + 1 / static_cast<double>(after));
}

// The sizes of the recent jumps between consecutive points that no commit explains, largest first.
// Tonight's jump is left out, since it is the one being tested.
std::vector<double> unexplained_jumps(std::span<const Point> window, const DetectorState& state) {
  std::vector<double> jumps;
  if (window.empty()) return jumps;
  window = window.last(std::min(window.size(), kRecentPoints));
  const Point* previous = nullptr;
  for (const Point& point : window.first(window.size() - 1)) {
    if (!has_value(point)) continue;
    const auto lies_between = [&](std::int64_t position) {
      return previous->position < position && position <= point.position;
    };
    if (previous != nullptr && std::ranges::none_of(state.explained, lies_between)) {
      jumps.push_back(std::abs(relative_move(*previous->value, *point.value)));
    }
    previous = &point;
  }
  std::ranges::sort(jumps, std::greater());
  return jumps;
}

SeriesNoise noise_from(std::span<const double> jumps, double threshold) {
  SeriesNoise noise{.smallest_change = threshold};
  if (jumps.size() < kNoiseRank) return noise;
  // The median distance between two normal values, in standard deviations.
  constexpr double kMedianJump = 0.954;
  noise.usual = median_of(jumps) / kMedianJump;
  const double ranked_jump = jumps[kNoiseRank - 1];
  noise.smallest_change = std::max(threshold, kNoiseMargin * ranked_jump);
  noise.too_noisy = passes(ranked_jump, threshold);
  return noise;
}

// A lost value is raised on the first night. Until it is confirmed, it is raised again each time
// that the number of such nights doubles.
std::optional<SuspectedChange> detect_lost_value(std::span<const Point> points,
                                                 const DetectorState& state) {
  const auto last_value = std::ranges::find_if(points.rbegin(), points.rend(), has_value);
  const auto nights = static_cast<std::size_t>(last_value - points.rbegin());
  // After many such nights, the window may no longer include the last value.
  if (last_value == points.rend() || nights >= kRecentPoints) return std::nullopt;
  const auto is_later = [&](std::int64_t position) { return position > last_value->position; };
  if (!std::has_single_bit(nights) || std::ranges::any_of(state.explained, is_later)) {
    return std::nullopt;
  }
  return SuspectedChange{.kind = signal_kind_for(points.back().status),
                         .against = *last_value,
                         .before = *last_value->value,
                         .clarity = std::numeric_limits<double>::infinity()};
}

// Whether the last `nights` points are a step away from those before them.
std::optional<SuspectedChange> step_at(std::span<const Point> points, std::size_t nights,
                                       double limit) {
  const std::span<const Point> earlier = points.first(points.size() - nights);
  const std::span<const Point> since = points.last(nights);
  const double before = median_level(earlier.last(std::min(earlier.size(), kPointsBeforeStep)));
  const double after = median_level(since);
  if (!passes(relative_move(before, after), limit)) return std::nullopt;

  const auto share = [&](double from, double to) { return (to - from) / (after - before); };
  const auto has_moved = [&](const Point& point) { return share(before, *point.value) > 0.5; };
  if (share(*earlier.back().value, *since.front().value) < kStepShare ||
      !std::ranges::all_of(since, has_moved)) {
    return std::nullopt;
  }
  return SuspectedChange{SignalKind::Step, earlier.back(), before, after};
}

// The size of move that is enough on a single night.
double first_night_limit(const SeriesNoise& noise, double largest_jump, double threshold) {
  // A series whose usual jumps exceed twice its threshold must move twice as far as it ever did.
  if (noise.smallest_change > 2 * kNoiseMargin * threshold) {
    return std::max(noise.smallest_change, 2 * largest_jump);
  }
  // In any other series, a change of twice the threshold must be caught even if noise hides 40% of
  // it.
  constexpr double kThresholds = 1.2;
  return std::min(noise.smallest_change, kThresholds * threshold);
}

std::optional<SuspectedChange> detect_step(std::span<const Point> points, std::size_t reach,
                                           double first_limit, double later_limit) {
  for (std::size_t nights = 1; nights < points.size() && nights <= reach; ++nights) {
    if (auto step = step_at(points, nights, nights == 1 ? first_limit : later_limit)) return step;
  }
  return std::nullopt;
}

std::optional<SuspectedChange> detect_creep(std::span<const Point> points,
                                            const SeriesNoise& noise) {
  if (points.size() <= kAnchorPoints) return std::nullopt;
  const std::span<const Point> anchor =
      points.first(std::min(kAnchorPoints, points.size() - kAnchorPoints));
  const double before = median_level(anchor);
  const double after = median_level(points.last(kAnchorPoints));
  const double move = relative_move(before, after);
  // Tonight's build is the one that will be measured, so it must show the move itself.
  const double tonight = relative_move(before, *points.back().value);
  if (!passes(move, noise.smallest_change) || tonight / move < 0.5) return std::nullopt;
  return SuspectedChange{SignalKind::Creep, anchor.front(), before, after};
}

// The least absolute error of a level that, at some point, turns into a ramp to the end.
double error_of_best_ramp(std::span<const double> values) {
  constexpr std::size_t kShortestRamp = 5;
  double best = std::numeric_limits<double>::infinity();
  for (std::size_t start = 1; start + kShortestRamp <= values.size(); ++start) {
    const double level = median_of(values.first(start));
    const auto nights_at = [&](std::size_t i) { return static_cast<double>(i + 1 - start); };
    std::vector<double> slopes;
    for (std::size_t i = std::midpoint(start, values.size()); i < values.size(); ++i) {
      slopes.push_back((values[i] - level) / nights_at(i));
    }
    const double slope = median_of(slopes);
    double error = absolute_error(values.first(start));
    for (std::size_t i = start; i < values.size(); ++i) {
      error += std::abs(values[i] - level - slope * nights_at(i));
    }
    best = std::min(best, error);
  }
  return best;
}

// Finds a step that noise hides on each single night, by fitting two levels to all the points. The
// move must pass the threshold, and this many standard errors. `deviation` is that of a point.
std::optional<SuspectedChange> detect_lasting_step(std::span<const Point> points, double deviation,
                                                   double threshold, double standard_errors) {
  // A fit is as good as the best one if its error is larger by at most this many deviations.
  constexpr double kAsGood = 3;
  constexpr std::size_t kFewestNights = 2;
  if (points.size() < 2 * kFewestNights) return std::nullopt;
  const std::vector<double> all = point_values(points);
  const std::span<const double> values = all;
  // On most nights nothing has moved, and nothing need be fitted.
  const double first = median_of(values.first(std::min(kPointsBeforeStep, values.size() / 2)));
  if (!passes(relative_move(first, median_of(values.last(kAnchorPoints))), threshold / 2)) {
    return std::nullopt;
  }

  std::vector<double> errors;  // By the index of the last point at the old level.
  for (std::size_t count = 1; count + kFewestNights <= values.size(); ++count) {
    errors.push_back(absolute_error(values.first(count)) + absolute_error(values.subspan(count)));
  }
  const auto best = std::ranges::min_element(errors);
  const auto old_count = static_cast<std::size_t>(best - errors.begin()) + 1;
  const double before = median_of(values.first(old_count));
  const double after = median_of(values.subspan(old_count));
  const double move = relative_move(before, after);
  const double error = error_of_step(deviation, old_count, values.size() - old_count);
  const double tolerance = kAsGood * deviation * std::abs(before);
  if (!passes(move, std::max(threshold, standard_errors * error)) ||
      relative_move(before, values.back()) / move < 0.5 ||
      error_of_best_ramp(values) + tolerance < *best) {
    return std::nullopt;
  }
  // A range that starts too early costs a bisection one more build. One that starts too late misses
  // the change.
  const auto earliest =
      std::ranges::find_if(errors, [&](double one) { return one <= *best + tolerance; });
  return SuspectedChange{SignalKind::Step, points.begin()[earliest - errors.begin()], before,
                         after};
}

// Whether a move that was dismissed is being seen again, and has not grown.
bool repeats(const DismissedAlert& dismissed, double after, double threshold) {
  const double share = (after - dismissed.before) / (dismissed.after - dismissed.before);
  return share > 0 && (share <= 1 || !passes(relative_move(dismissed.after, after), threshold));
}

bool lacks_new_evidence(const DismissedAlert& dismissed, std::span<const Point> points,
                        double after, double threshold) {
  if (!repeats(dismissed, after, threshold)) return false;
  const std::span<const Point> since = points_from(points, dismissed.position + 1);
  if (std::ssize(since) > dismissed.points_to_ignore) return false;
  if (since.size() < 2) return true;
  // A series that went back to its old level in between has moved anew.
  const double between = median_level(since.first(since.size() - 1));
  return (between - dismissed.before) / (dismissed.after - dismissed.before) > 0.5;
}

void record_dismissal(DetectorState& state, const Signal& signal, std::int64_t position) {
  // The wait grows fourfold, which halves the standard error of a level. The longest wait must fit
  // in the window.
  constexpr int kFirstWait = 3;
  constexpr int kGrowth = 4;
  constexpr int kLongestWait = kRecentPoints - 2;
  if (!signal.before || !signal.after || signal.before == signal.after) return;
  // Most false alerts are spikes, so a second night at the same level is already new evidence.
  int points_to_ignore = signal.cause == SignalCause::Noise ? 0 : kFirstWait;
  if (state.dismissed_alert && repeats(*state.dismissed_alert, *signal.after, signal.threshold)) {
    points_to_ignore =
        std::clamp(kGrowth * state.dismissed_alert->points_to_ignore, kFirstWait, kLongestWait);
  }
  state.dismissed_alert = DismissedAlert{position, *signal.before, *signal.after, points_to_ignore};
}

void start_baseline(DetectorState& state, std::int64_t position) {
  state.baseline = std::max(state.baseline, position);
  state.dismissed_alert.reset();
}

void mark_explained(DetectorState& state, std::int64_t position) {
  state.explained.insert(std::ranges::upper_bound(state.explained, position), position);
  if (state.explained.size() > kRecentPoints) state.explained.erase(state.explained.begin());
}

// In a chained series the noise is a random walk, which grows as sqrt(n) over n links. So a creep
// must exceed 2 sigma sqrt(n).
constexpr double kRandomWalkSigmas = 2;
// In thresholds. A creep of this size is always raised, however noisy the links are.
constexpr double kAlwaysRaisedCreep = 2;

bool may_be_random_walk(const SuspectedChange& creep, std::span<const Point> window,
                        const SeriesNoise& noise, double threshold) {
  const auto links = static_cast<double>(std::ranges::count_if(
      window, [&](const Point& point) { return point.position > creep.against.position; }));
  // `usual` is the standard deviation of a point, and a link is the difference of two.
  const double link = noise.usual.value_or(0) * std::numbers::sqrt2;
  return !passes(
      relative_move(creep.before, creep.after.value()),
      std::min(kRandomWalkSigmas * link * std::sqrt(links), kAlwaysRaisedCreep * threshold));
}

// The standard deviation of a point. A few nights say little about it, so until there are more, the
// spread among each night's runs counts too.
double deviation_of_points(std::span<const Point> window, const DetectorState& state) {
  constexpr std::size_t kEnoughJumps = 12;
  // The deviation of the median of three runs, in units of theirs.
  constexpr double kMedianOfThree = 0.7;
  const std::vector<double> jumps = unexplained_jumps(window, state);
  const double between_nights = noise_from(jumps, 0).usual.value_or(0);
  std::vector<double> spreads;
  for (const Point& point : window) {
    if (point.spread) spreads.push_back(*point.spread);
  }
  if (jumps.size() >= kEnoughJumps || spreads.empty()) return between_nights;
  return std::max(between_nights, kMedianOfThree * median_of(spreads));
}

// Noise has heavy tails, so a single night must stand out further than several that agree.
double standard_errors_needed(std::size_t nights) {
  return nights == 1 ? 7 : nights == 2 ? 5.5 : 4.5;
}

// Whether a series is so noisy that a point after a real step may look like one before it.
bool can_hide_a_night(std::optional<double> deviation, double threshold) {
  return deviation > threshold / 5;
}

bool was_dismissed_after(const DetectorState& state, std::int64_t position) {
  return state.dismissed_alert && state.dismissed_alert->position > position;
}

// A step that lasts although its two builds agreed may have come before the older one. So the next
// rerun starts a few points earlier.
Point earlier_base(std::span<const Point> points, const Point& base) {
  constexpr std::size_t kPointsBack = 5;
  const std::size_t index = points.size() - points_from(points, base.position).size();
  return index == 0 ? base : points[index - std::min(index, kPointsBack)];
}

enum class NoiseModel { Independent, RandomWalk };

std::optional<SuspectedChange> detect_with(NoiseModel model, std::span<const Point> window,
                                           const DetectorState& state, double threshold) {
  std::vector<Point> points(std::ranges::lower_bound(window, state.baseline, {}, &Point::position),
                            window.end());
  if (points.empty()) return std::nullopt;
  if (!has_value(points.back())) return detect_lost_value(points, state);
  // Leave out a dismissed point, or the return to normal would look like a change.
  const std::int64_t tonight = points.back().position;
  std::erase_if(points, [&](const Point& point) {
    return !has_value(point) ||
           (state.dismissed_alert && state.dismissed_alert->position == point.position &&
            point.position != tonight);
  });

  const std::vector<double> jumps = unexplained_jumps(window, state);
  const SeriesNoise noise = noise_from(jumps, threshold);
  const std::optional<SuspectedChange> creep = detect_creep(points, noise);
  // Before reporting a creep, look for a step that explains it, as far back as the window is
  // contiguous.
  const auto unbroken = static_cast<std::size_t>(
      std::ranges::count_if(window.last(std::min(window.size(), kRecentPoints)), has_value));
  const std::size_t reach = creep ? std::max<std::size_t>(unbroken, 3) - 2 : kLongestStep;
  const double first_limit = first_night_limit(noise, jumps.empty() ? 0 : jumps.front(), threshold);
  std::optional<SuspectedChange> found =
      detect_step(points, reach, first_limit, noise.smallest_change);
  const std::span<const Point> recent =
      points_from(points, window.last(std::min(window.size(), kRecentPoints)).front().position);
  if (!found && noise.usual && model == NoiseModel::Independent) {
    // A creep is rerun anyway, and only a step gets a culprit.
    constexpr double kStandardErrors = 4;
    found = detect_lasting_step(recent, *noise.usual, threshold, creep ? 0 : kStandardErrors);
  }
  if (!found) found = creep;
  if (!found) return std::nullopt;
  if (state.dismissed_alert &&
      lacks_new_evidence(*state.dismissed_alert, points, *found->after, threshold)) {
    return std::nullopt;
  }
  if (found->kind == SignalKind::Step && can_hide_a_night(noise.usual, threshold) &&
      was_dismissed_after(state, found->against.position)) {
    found->against = earlier_base(recent, found->against);
  }
  found->clarity = std::abs(relative_move(found->before, *found->after)) / noise.smallest_change;
  return found;
}

}  // namespace

SeriesNoise estimate_noise(std::span<const Point> window, const DetectorState& state,
                           double threshold) {
  return noise_from(unexplained_jumps(window, state), threshold);
}

std::optional<SuspectedChange> detect_change(std::span<const Point> window,
                                             const DetectorState& state, double threshold) {
  return detect_with(NoiseModel::Independent, window, state, threshold);
}

bool needs_earlier_base(const Signal& signal, const DetectorState& state, std::int64_t base) {
  return signal.kind == SignalKind::Step && signal.after &&
         can_hide_a_night(signal.noise, signal.threshold) && !was_dismissed_after(state, base);
}

bool is_beyond_doubt(const SuspectedChange& change, std::span<const Point> window,
                     const DetectorState& state, double threshold) {
  if (!change.after) return true;
  std::vector<Point> points(window.begin(), window.end());
  std::erase_if(points, [&](const Point& point) {
    return !has_value(point) || point.position < state.baseline;
  });
  const std::span<const Point> all = points;
  std::span<const Point> earlier = all.first(std::min(kAnchorPoints, all.size() / 2));
  std::span<const Point> later = all.last(std::min(kLongestStep, all.size() / 2));
  if (change.kind == SignalKind::Step) {
    const auto step = std::ranges::upper_bound(all, change.against.position, {}, &Point::position);
    earlier = {all.begin(), step};
    later = {step, all.end()};
  }
  const double move = std::abs(relative_move(median_level(earlier), median_level(later)));
  // If a night's own runs disagree this much, interference has moved most of them.
  if (later.size() == 1 && later[0].spread.value_or(0) > std::log1p(move) / 2) return false;
  const double standard_error =
      error_of_step(deviation_of_points(window, state), earlier.size(), later.size());
  return move > standard_errors_needed(later.size()) * standard_error &&
         move > threshold + standard_error;
}

SignalKind signal_kind_for(Status status) {
  if (status == Status::Timeout) return SignalKind::Timeout;
  return status == Status::Skipped ? SignalKind::Vanished : SignalKind::Failure;
}

void accept_change(DetectorState& state, std::int64_t position) {
  start_baseline(state, position);
  mark_explained(state, position);
}

void record_signal_outcome(DetectorState& state, const Signal& signal, std::int64_t position) {
  if (signal.cause == SignalCause::Noise || signal.cause == SignalCause::Inconclusive) {
    record_dismissal(state, signal, position);
  } else if (!signal.after) {
    // The baseline stays, so that a benchmark that comes back slower is compared with it.
    mark_explained(state, position);
  } else if (signal.cause == SignalCause::Environment) {
    // The jump stays unexplained, so that a machine that keeps changing counts as noise.
    start_baseline(state, position);
  } else {
    accept_change(state, position);
  }
}

std::optional<SuspectedChange> detect_chained_change(std::span<const Point> window,
                                                     const DetectorState& state, double threshold) {
  const SeriesNoise noise = estimate_noise(window, state, threshold);
  if (window.size() > 2 && window.back().value) {
    if (auto link = detect_change(window.last(2), state, noise.smallest_change)) return link;
  }
  const std::optional<SuspectedChange> found =
      detect_with(NoiseModel::RandomWalk, window, state, threshold);
  const bool is_creep = found && found->kind == SignalKind::Creep;
  return is_creep && may_be_random_walk(*found, window, noise, threshold) ? std::nullopt : found;
}

}  // namespace perfsheriff::analysis
