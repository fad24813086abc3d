#include "bot/analysis/level_model.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "bot/analysis/statistics.h"

namespace perfsheriff {
namespace {

// A place on the grid of levels. Finer cells than these change no answer.
using Slot = std::int64_t;
constexpr double kSlotsPerScale = 2;

// The prior: one point in a hundred is a jump, to anywhere within 20% on either side.
constexpr double kJumpDensity = 0.01 / 0.4;
// A change of just the threshold's size must be found even if it measures a little less.
constexpr double kLeastJump = 0.8;

Slot slot_of(double value, const Scatter& scatter) {
  constexpr double kFarthest = 1e15;
  return std::llround(std::clamp(value / scatter.scale * kSlotsPerScale, -kFarthest, kFarthest));
}

// How likely a point is at each distance from the level, up to a factor.
class Likelihood {
 public:
  Likelihood(const Scatter& scatter, Slot widest) : reach_(std::min(widest, kReach)) {
    // However far off a point is, it may be a fluke: alone, it never proves a jump.
    constexpr double kFluke = 1e-3;
    std::vector<Slot> strays;
    for (const double stray : scatter.strays) {
      strays.push_back(std::clamp(slot_of(stray, scatter), -kReach, kReach));
    }
    for (Slot offset = -reach_; offset <= reach_; ++offset) {
      double near_strays = 0;
      for (const Slot stray : strays) near_strays += bell(offset - stray);
      near_strays /= static_cast<double>(scatter.calm_points);
      table_.push_back(std::pow(bell(offset) + kFluke + near_strays, scatter.weight));
    }
  }

  double operator()(Slot offset) const {
    return table_[static_cast<std::size_t>(std::clamp(offset, -reach_, reach_) + reach_)];
  }

 private:
  static constexpr Slot kReach = 512;  // All that is farther off counts as this far.

  static double bell(Slot offset) {
    const double z = static_cast<double>(offset) / kSlotsPerScale;
    const double base = 1 + z * z / 3;
    return 1 / (base * base);
  }

  Slot reach_;
  std::vector<double> table_;
};

// The levels that are worth considering, and the jumps between them.
class Grid {
 public:
  Grid(std::vector<Slot> points, const Scatter& scatter, double threshold)
      : chance_per_level_(kJumpDensity * scatter.scale / kSlotsPerScale) {
    constexpr auto kNear = static_cast<Slot>(kSlotsPerScale);
    std::ranges::sort(points);
    for (const Slot point : points) {
      Slot level = levels_.empty() ? point - kNear : std::max(point - kNear, levels_.back() + 1);
      for (; level <= point + kNear; ++level) levels_.push_back(level);
    }
    const Slot least = std::max<Slot>(1, slot_of(kLeastJump * std::log1p(threshold), scatter));
    for (const Slot level : levels_) {
      count_below_.push_back(std::ranges::upper_bound(levels_, level - least) - levels_.begin());
      count_above_.push_back(levels_.end() - std::ranges::lower_bound(levels_, level + least));
    }
    sums_.resize(levels_.size() + 1);
  }

  const std::vector<Slot>& levels() const { return levels_; }

  // What jumps carry to each level from the weights below it, and from those above it.
  void spread(std::span<const double> weights, std::span<double> from_below,
              std::span<double> from_above) {
    std::partial_sum(weights.begin(), weights.end(), sums_.begin() + 1);
    std::ranges::transform(count_below_, from_below.begin(), [&](auto n) { return carried(n); });
    std::partial_sum(weights.rbegin(), weights.rend(), sums_.begin() + 1);
    std::ranges::transform(count_above_, from_above.begin(), [&](auto n) { return carried(n); });
  }

 private:
  double carried(std::ptrdiff_t count) const { return chance_per_level_ * sums_.begin()[count]; }

  double chance_per_level_;
  std::vector<Slot> levels_;
  // For each level, how many others are far enough from it for a jump.
  std::vector<std::ptrdiff_t> count_below_;
  std::vector<std::ptrdiff_t> count_above_;
  std::vector<double> sums_;
};

void normalize(std::span<double> weights) {
  const double factor = 1 / std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight *= factor;
}

double dot(std::span<const double> one, std::span<const double> other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

// The scale of the noise, from the distances between points that are `lag` apart.
double scale_at(std::size_t lag, std::span<const double> values, double threshold) {
  // Even the quietest benchmark wanders by this much over weeks.
  constexpr double kLeastScale = 0.004;
  // The median distance between two values of Student's t with three degrees of freedom.
  constexpr double kMedianDistance = 1.22;
  const double least = std::min(kLeastScale, threshold / 2);
  if (values.size() <= lag) return least;
  std::vector<double> distances;
  for (std::size_t i = lag; i < values.size(); ++i) {
    distances.push_back(std::abs(values[i] - values[i - lag]));
  }
  // An estimate from few points may well be too low, and that is the dangerous side.
  const double caution = 1 + 4 / static_cast<double>(values.size());
  return std::max(least, caution * median_of(distances) / kMedianDistance);
}

// Where neighbours are closer than points some way apart, they lean the same way.
double weight_of(std::span<const double> values, double scale, double threshold) {
  constexpr std::size_t kLag = kLongestSpike + 2;
  // In a short series, most such pairs might span one step.
  constexpr std::size_t kPointsPerLag = 8;
  const std::size_t lag = std::clamp<std::size_t>(values.size() / kPointsPerLag, 1, kLag);
  return std::clamp(scale / scale_at(lag, values, threshold), 0.5, 1.0);
}

}  // namespace

Scatter learn_scatter(std::span<const double> values, double threshold) {
  // Student's t itself explains what is nearer.
  constexpr double kStrayScales = 3;
  Scatter scatter{.scale = scale_at(1, values, threshold)};
  scatter.weight = weight_of(values, scatter.scale, threshold);
  for (std::size_t i = kLongestSpike; i + kLongestSpike < values.size(); ++i) {
    const double level = median_of(values.subspan(i - kLongestSpike, 2 * kLongestSpike + 1));
    if (std::abs(values[i] - level) > kStrayScales * scatter.scale) {
      scatter.strays.push_back(values[i] - level);
    }
  }
  scatter.calm_points = values.size() - scatter.strays.size();
  return scatter;
}

JumpChances jump_chances(std::span<const double> values, const Scatter& scatter, double threshold) {
  std::vector<Slot> points;
  for (const double value : values) points.push_back(slot_of(value - values[0], scatter));
  Grid grid(points, scatter, threshold);
  const std::vector<Slot>& levels = grid.levels();
  const std::size_t width = levels.size();
  const Likelihood likelihood(scatter, levels.back() - levels.front());
  std::vector<double> from_below(width);
  std::vector<double> from_above(width);

  // Forward: the weight of each level at each point, given the points up to it.
  std::vector<double> table(points.size() * width, 1.0);
  const auto forward = [&](std::size_t t) { return std::span(table).subspan(t * width, width); };
  for (std::size_t t = 0; t < points.size(); ++t) {
    const std::span<const double> previous = forward(t == 0 ? 0 : t - 1);
    const std::span<double> current = forward(t);
    if (t > 0) grid.spread(previous, from_below, from_above);
    for (std::size_t i = 0; i < width; ++i) {
      current[i] =
          (previous[i] + from_below[i] + from_above[i]) * likelihood(points[t] - levels[i]);
    }
    normalize(current);
  }

  // Backward: the weight of each level given the points from there on. Each way of getting from
  // one point to the next has the product of the two.
  JumpChances chances{std::vector(points.size(), 0.0), std::vector(points.size(), 0.0)};
  std::vector<double> backward(width, 1.0);
  for (std::size_t t = points.size() - 1; t > 0; --t) {
    for (std::size_t i = 0; i < width; ++i) backward[i] *= likelihood(points[t] - levels[i]);
    normalize(backward);
    grid.spread(backward, from_below, from_above);
    const double up = dot(forward(t - 1), from_above);
    const double down = dot(forward(t - 1), from_below);
    const double total = dot(forward(t - 1), backward) + up + down;
    chances.up[t] = up / total;
    chances.down[t] = down / total;
    for (std::size_t i = 0; i < width; ++i) backward[i] += from_below[i] + from_above[i];
  }
  return chances;
}

}  // namespace perfsheriff
