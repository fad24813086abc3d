#include "bot/analysis/change_points.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "bot/analysis/level_hmm.h"
#include "bot/analysis/statistics.h"

namespace perfsheriff::analysis {
namespace {

using Values = std::span<const double>;

// Enough points to learn the noise from, and to place a step that is no larger than the noise.
constexpr std::size_t kWindow = 128;
// A change's two levels are the medians of this many points on either side.
constexpr std::size_t kLevelPoints = 30;
// Fewer points than this at either end of a series cannot be told from a spike.
constexpr std::size_t kShortestLevel = 3;
// Noise blurs the location of a jump, so its probability is summed this far on either side.
constexpr std::size_t kBlur = 2;

struct Jump {
  std::size_t index = 0;
  bool up = true;
};

// The values from `reach` before `index` to `reach` after it, as far as there are any.
template <class T>
std::span<T> around(std::span<T> values, std::size_t index, std::size_t reach) {
  const std::size_t first = index - std::min(index, reach);
  return values.subspan(first, std::min(values.size(), index + reach + 1) - first);
}

Values at_most_last(Values values, std::size_t count) {
  return values.last(std::min(values.size(), count));
}

double sum_of(Values values) { return std::reduce(values.begin(), values.end()); }

// Takes logarithms. If there are zeros or negative values, divides by the median magnitude instead.
std::vector<double> on_relative_scale(Values values) {
  std::vector<double> scaled;
  if (std::ranges::min(values) > 0) {
    for (const double value : values) scaled.push_back(std::log(value));
    return scaled;
  }
  std::vector<double> sizes;
  for (const double value : values) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  const double unit = sizes.empty() ? 1 : median_of(sizes);
  constexpr double kLargest = 1e9;  // Keeps every difference finite.
  for (const double value : values) scaled.push_back(std::clamp(value / unit, -kLargest, kLargest));
  return scaled;
}

// The jumps that have at least this probability, in order, without the pairs that form a spike.
std::vector<Jump> likely_jumps(JumpProbabilities probabilities, double min_probability) {
  std::vector<Jump> found;
  for (const bool up : {true, false}) {
    const std::span<double> probability = up ? probabilities.up : probabilities.down;
    std::vector<std::size_t> candidates;
    for (std::size_t i = 0; i < probability.size(); ++i) {
      if (sum_of(around(probability, i, kBlur)) >= min_probability) candidates.push_back(i);
    }
    // Sorts by the probability of being near the jump. The index's own probability breaks ties.
    std::ranges::stable_sort(candidates, std::greater(), [&](std::size_t i) {
      return sum_of(around(probability, i, kBlur)) + probability[i] / 10;
    });
    for (const std::size_t i : candidates) {
      if (sum_of(around(probability, i, kBlur)) < min_probability) continue;
      found.push_back({i, up});
      std::ranges::fill(around(probability, i, kBlur), 0.0);
    }
  }
  std::ranges::stable_sort(found, {}, &Jump::index);

  std::vector<Jump> jumps;
  for (const Jump& jump : found) {
    const bool ends_spike = !jumps.empty() && jumps.back().up != jump.up &&
                            jump.index - jumps.back().index <= kLongestSpike;
    if (ends_spike) {
      jumps.pop_back();
    } else {
      jumps.push_back(jump);
    }
  }
  return jumps;
}

// The change at `index` of a stretch that holds no other.
DetectedChange change_at(Values stretch, std::size_t index) {
  const Values later = stretch.subspan(index);
  DetectedChange change{.index = index,
                        .before = median_of(at_most_last(stretch.first(index), kLevelPoints)),
                        .after = median_of(later.first(std::min(later.size(), kLevelPoints)))};
  const auto carries_half = [&](double from, double to) {
    return (to - from) / (change.after - change.before) >= 0.5;
  };
  const Values near = around(stretch, index, kBlur);
  change.gradual = std::ranges::adjacent_find(near, carries_half) == near.end();
  return change;
}

// Whether the change reaches the threshold, give or take the error of its two levels.
bool is_large(const DetectedChange& change, bool up, double scale, double threshold) {
  const double move = relative_move(change.before, change.after);
  return (move > 0) == up && move != 0 && passes(std::abs(move) + scale / 2, threshold);
}

// Whether the series is bimodal, with both modes present on both sides of the change and nothing
// between them. Its median then flips by chance.
bool is_change_of_mode(Values stretch, const DetectedChange& change) {
  constexpr double kMode = 0.2;  // The smallest fraction of points that counts as a mode.
  // More consecutive points in one mode than this are not chance, even at even odds.
  constexpr std::size_t kLongestStay = 15;
  const auto share_near = [&](Values values, double level) {
    const auto is_near = [&](double value) {
      return std::abs(value - level) < std::abs(change.after - change.before) / 4;
    };
    return static_cast<double>(std::ranges::count_if(values, is_near)) /
           static_cast<double>(values.size());
  };
  const Values earlier = stretch.first(change.index);
  const Values later = stretch.subspan(change.index);
  return share_near(stretch, std::midpoint(change.before, change.after)) < kMode / 4 &&
         share_near(earlier, change.after) >= kMode &&
         (later.size() <= kLongestStay || share_near(later, change.before) >= kMode);
}

// The sum of the distances from a straight line, whose slope is the median over points half the
// range apart.
double absolute_error_of_line(Values values) {
  const std::size_t lag = values.size() / 2;
  std::vector<double> rises;
  for (std::size_t i = lag; i < values.size(); ++i) rises.push_back(values[i] - values[i - lag]);
  const double slope = median_of(rises) / static_cast<double>(lag);
  std::vector<double> residuals;
  residuals.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    residuals.push_back(values[i] - slope * static_cast<double>(i));
  }
  return absolute_error(residuals);
}

// A staircase has more parameters than a line, and its jumps were placed to fit the noise. Each
// jump saves it about the error of this many points.
constexpr double kOverfit = 1.5;

// The model knows only levels, so it follows a ramp by a staircase. Returns whether two or more of
// its jumps lie on a ramp: a straight line fits the points around them better than their levels do.
bool lie_on_a_ramp(Values values, std::vector<std::size_t> jumps, double allowance = kOverfit) {
  const auto jump_count = static_cast<double>(jumps.size());
  const std::size_t spacing = (jumps.back() - jumps.front()) / (jumps.size() - 1);
  const std::size_t reach = std::max<std::size_t>(spacing / 2, 2);
  const std::size_t start = jumps.front() - std::min(jumps.front(), reach);
  const std::size_t end = std::min(values.size(), jumps.back() + reach);
  const std::vector<double> points = on_relative_scale(values.subspan(start, end - start));
  jumps.push_back(end);
  double staircase = 0;
  std::size_t level_start = start;
  for (const std::size_t level_end : jumps) {
    staircase +=
        absolute_error(Values(points).subspan(level_start - start, level_end - level_start));
    level_start = level_end;
  }
  return absolute_error_of_line(points) <
         staircase * (1 + allowance * jump_count / static_cast<double>(points.size()));
}

// For each jump, whether it is in a run of jumps in one direction that lie on a ramp. Noise can
// make any one pair look like two steps, so longer runs are tested too.
std::vector<bool> jumps_on_ramps(Values values, std::span<const Jump> jumps) {
  constexpr std::size_t kLongestRun = 4;
  std::vector<bool> on_ramp(jumps.size());
  for (std::size_t first = 0; first < jumps.size(); ++first) {
    std::vector<std::size_t> run{jumps[first].index};
    for (std::size_t last = first + 1; last < std::min(jumps.size(), first + kLongestRun); ++last) {
      if (jumps[last].up != jumps[first].up) break;
      run.push_back(jumps[last].index);
      if (!lie_on_a_ramp(values, run)) continue;
      for (std::size_t i = first; i <= last; ++i) on_ramp[i] = true;
    }
  }
  return on_ramp;
}

bool rises(const DetectedChange& change) { return change.after > change.before; }

// A slope is detected as several steps in a row, which are merged into one change.
void add_change(std::vector<DetectedChange>& changes, const DetectedChange& change) {
  if (!changes.empty() && changes.back().gradual && change.gradual &&
      rises(changes.back()) == rises(change)) {
    changes.back().after = change.after;
  } else {
    changes.push_back(change);
  }
}

// Whether the series is free of noise, as sizes and counts are: the value seldom changes, and
// hardly ever changes back.
bool is_exact(Values values) {
  constexpr std::size_t kPointsPerChange = 4;
  constexpr std::size_t kMaxReturns = 2;  // One spike and one revert.
  std::vector<double> levels;
  std::ranges::unique_copy(values, std::back_inserter(levels));
  std::size_t returns = 0;
  for (std::size_t i = 2; i < levels.size(); ++i) returns += levels[i] == levels[i - 2] ? 1 : 0;
  return (levels.size() - 1) * kPointsPerChange <= values.size() && returns <= kMaxReturns;
}

// With no noise, each move past the threshold is a change, unless the next point takes it back.
std::vector<DetectedChange> exact_changes(Values values, double threshold) {
  std::vector<DetectedChange> changes;
  double level = values[0];
  double previous = level;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (i + 1 < values.size() && values[i + 1] == previous) continue;
    if (passes(relative_move(level, values[i]), threshold)) {
      const bool on_ramp =
          (i > 1 && values[i - 1] != values[i - 2] && lie_on_a_ramp(values, {i - 1, i})) ||
          (i + 1 < values.size() && values[i + 1] != values[i] &&
           lie_on_a_ramp(values, {i, i + 1}));
      const bool sudden = !on_ramp && passes(relative_move(previous, values[i]), threshold);
      add_change(changes, {.index = i,
                           .before = sudden ? previous : level,
                           .after = values[i],
                           .gradual = !sudden});
      level = values[i];
    }
    previous = values[i];
  }
  return changes;
}

struct SeriesScan {
  JumpProbabilities probabilities;
  std::vector<double> scales;  // Of the noise, at each point.
};

// Runs the model on one stretch after another, each in a window that extends past it on both sides.
SeriesScan scan_series(Values values, double threshold) {
  constexpr std::size_t kMargin = kWindow / 4;
  constexpr std::size_t kStretch = 2 * kWindow;
  SeriesScan all;
  for (std::size_t start = 0; start < values.size(); start += kStretch) {
    const std::size_t end = std::min(values.size(), start + kStretch);
    const std::size_t last = std::min(values.size(), end + kMargin);
    const std::size_t first = last - std::min(last, kStretch + 2 * kMargin);
    const std::vector<double> window = on_relative_scale(values.subspan(first, last - first));
    const Scatter scatter = estimate_scatter(window, threshold);
    const JumpProbabilities probabilities = jump_probabilities(window, scatter, threshold);
    for (std::size_t i = start; i < end; ++i) {
      all.probabilities.up.push_back(probabilities.up[i - first]);
      all.probabilities.down.push_back(probabilities.down[i - first]);
      all.scales.push_back(scatter.scale);
    }
  }
  return all;
}

std::vector<DetectedChange> noisy_changes(Values values, double threshold) {
  const SeriesScan all = scan_series(values, threshold);
  std::vector<Jump> jumps = likely_jumps(all.probabilities, 0.5);
  std::erase_if(jumps, [&](const Jump& jump) {
    return jump.index < kShortestLevel || values.size() - jump.index < kShortestLevel;
  });
  const std::vector<bool> on_ramp = jumps_on_ramps(values, jumps);
  std::vector<DetectedChange> changes;
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const std::size_t first = i == 0 ? 0 : jumps[i - 1].index;
    const std::size_t end = i + 1 == jumps.size() ? values.size() : jumps[i + 1].index;
    const Values stretch = values.subspan(first, end - first);
    DetectedChange change = change_at(stretch, jumps[i].index - first);
    if (is_change_of_mode(stretch, change)) continue;
    change.index += first;
    change.gradual |= on_ramp[i];
    if (change.gradual || is_large(change, jumps[i].up, all.scales[change.index], threshold)) {
      add_change(changes, change);
    }
  }
  std::erase_if(changes, [&](const DetectedChange& change) {
    return change.gradual && !passes(relative_move(change.before, change.after), threshold);
  });
  return changes;
}

// An alert cannot be withdrawn, so it waits until the jump is nearly certain, and its place likely.
std::optional<DetectedChange> noisy_alert(Values history, std::size_t open_points,
                                          double threshold) {
  constexpr double kSureOfJump = 0.97;
  constexpr double kSureOfPlace = 0.75;
  const Values open = history.last(open_points);
  const std::vector<double> scaled = on_relative_scale(history);
  const Scatter scatter = estimate_scatter(scaled, threshold);
  const JumpProbabilities probabilities =
      jump_probabilities(Values(scaled).last(open_points), scatter, threshold);
  for (const auto& [index, up] : likely_jumps(probabilities, kSureOfPlace)) {
    if (index < kShortestLevel || open.size() - index < kShortestLevel) continue;
    const Values probability = up ? probabilities.up : probabilities.down;
    if (sum_of(around(probability, index, 4 * kBlur)) < kSureOfJump) continue;
    const DetectedChange change = change_at(open, index);
    if (is_change_of_mode(open, change)) continue;
    if (is_large(change, up, scatter.scale, threshold)) return change;
  }
  return std::nullopt;
}

// The first change among the last points of the history, those since the previous one.
std::optional<DetectedChange> alert_for(Values history, std::size_t open_points, double threshold) {
  const Values open = history.last(open_points);
  // On most nights nothing has moved, and the model need not run.
  const double level = median_of(open.first((open.size() + 1) / 2));
  const double latest = median_of(at_most_last(open, kShortestLevel));
  if (!passes(relative_move(level, latest), threshold / 2)) return std::nullopt;
  if (!is_exact(history)) return noisy_alert(history, open_points, threshold);
  const std::vector<DetectedChange> changes = exact_changes(open, threshold);
  if (changes.empty() || changes.front().index + 1 == open.size()) return std::nullopt;
  return changes.front();
}

}  // namespace

std::vector<DetectedChange> find_changes(Values values, double threshold) {
  if (values.empty()) return {};
  return is_exact(values) ? exact_changes(values, threshold) : noisy_changes(values, threshold);
}

std::vector<DetectedChange> replay_changes(Values values, double threshold) {
  std::vector<DetectedChange> alerts;
  std::size_t level_start = 0;
  bool creeping = false;
  for (std::size_t seen = 1; seen <= values.size(); ++seen) {
    const Values history = at_most_last(values.first(seen), kWindow);
    const std::size_t open_points = std::min(history.size(), seen - level_start);
    std::optional<DetectedChange> change = alert_for(history, open_points, threshold);
    if (!change) continue;
    change->index += seen - open_points;
    change->detected_at = seen - 1;
    // If the last alert turns out to have been a spike, its end is not a second change.
    const bool ends_spike = !alerts.empty() &&
                            change->index - alerts.back().index <= kLongestSpike &&
                            !passes(relative_move(alerts.back().before, change->after), threshold);
    // Nor is a creep reported again for as long as it goes on. An alert that is held back is lost,
    // so the line gets its allowance only once a creep has been seen.
    const bool goes_on =
        !alerts.empty() && rises(alerts.back()) == rises(*change) && change->index > level_start &&
        lie_on_a_ramp(values.first(seen), {level_start, change->index}, creeping ? kOverfit : 0);
    creeping = goes_on;
    level_start = change->index;
    if (!ends_spike && !goes_on) alerts.push_back(*change);
  }
  return alerts;
}

HistoryAnalysis analyze_history(SeriesHistory history, DetectionMode mode) {
  std::vector<double> values;
  std::vector<Point> points;
  for (std::size_t i = 0; i < history.values.size(); ++i) {
    if (!history.values[i]) continue;
    values.push_back(*history.values[i]);
    points.push_back({.position = static_cast<std::int64_t>(i), .value = values.back()});
  }
  std::vector<DetectedChange> changes = mode == DetectionMode::Replay
                                            ? replay_changes(values, history.threshold)
                                            : find_changes(values, history.threshold);
  const auto in_history = [&](std::size_t index) {
    return static_cast<std::size_t>(points[index].position);
  };
  DetectorState state;
  for (DetectedChange& change : changes) {
    state.explained.push_back(points[change.index].position);
    change.index = in_history(change.index);
    if (change.detected_at) change.detected_at = in_history(*change.detected_at);
  }
  const SeriesNoise noise = estimate_noise(points, state, history.threshold);
  return {std::move(history), std::move(changes), noise};
}

}  // namespace perfsheriff::analysis
