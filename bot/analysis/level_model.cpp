#include "bot/analysis/level_model.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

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
    strays.reserve(scatter.strays.size());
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
    return table_.begin()[std::min(std::max(offset, -reach_), reach_) + reach_];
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
    lowest_.resize(levels_.size() + 1);
    highest_.resize(levels_.size() + 1);
  }

  const std::vector<Slot>& levels() const { return levels_; }

  // Takes a weight for each level, and returns their sum. Running sums then give what jumps carry
  // to a level in constant time.
  double load(std::span<const double> weights) {
    const auto count = std::ssize(weights);
    double low = 0;
    double high = 0;
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      lowest_.begin()[i + 1] = low += weights.begin()[i];
      highest_.begin()[i + 1] = high += weights.rbegin()[i];
    }
    return low;
  }
  double from_below(std::ptrdiff_t level) const {
    return chance_per_level_ * lowest_.begin()[count_below_.begin()[level]];
  }
  double from_above(std::ptrdiff_t level) const {
    return chance_per_level_ * highest_.begin()[count_above_.begin()[level]];
  }

 private:
  // These are indexed through iterators: checked, they would double the time of the inner loops.
  double chance_per_level_;
  std::vector<Slot> levels_;
  // For each level, how many others are far enough from it for a jump.
  std::vector<std::ptrdiff_t> count_below_;
  std::vector<std::ptrdiff_t> count_above_;
  // The summed weights of the lowest and of the highest so many levels.
  std::vector<double> lowest_;
  std::vector<double> highest_;
};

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
  const double reach = kStrayScales * scatter.scale;
  for (std::size_t i = kLongestSpike; i + kLongestSpike < values.size(); ++i) {
    const auto near = values.subspan(i - kLongestSpike, 2 * kLongestSpike + 1);
    // Counting shows whether their median is far off, at a fraction of the cost of finding it.
    std::size_t above = 0;
    std::size_t below = 0;
    for (const double other : near) {
      above += other - values[i] > reach ? 1U : 0U;
      below += values[i] - other > reach ? 1U : 0U;
    }
    if (std::max(above, below) > kLongestSpike)
      scatter.strays.push_back(values[i] - median_of(near));
  }
  scatter.calm_points = values.size() - scatter.strays.size();
  return scatter;
}

JumpChances jump_chances(std::span<const double> values, const Scatter& scatter, double threshold) {
  std::vector<Slot> points;
  for (const double value : values) points.push_back(slot_of(value - values[0], scatter));
  Grid grid(points, scatter, threshold);
  const auto levels = grid.levels().begin();
  const auto width = std::ssize(grid.levels());
  const Likelihood likelihood(scatter, grid.levels().back() - grid.levels().front());

  // Forward: row t + 1 has the weight of each level at point t, given the points up to it.
  // Row 0 is left for the way back.
  std::vector<double> table((points.size() + 1) * grid.levels().size());
  const auto row = [&](std::size_t t) { return table.begin() + static_cast<Slot>(t) * width; };
  for (std::ptrdiff_t i = 0; i < width; ++i) row(1)[i] = likelihood(points[0] - levels[i]);
  for (std::size_t t = 1; t < points.size(); ++t) {
    const auto previous = row(t);
    const auto current = row(t + 1);
    const Slot point = points[t];
    const double factor = 1 / grid.load({previous, current});
    for (std::ptrdiff_t i = 0; i < width; ++i) {
      current[i] = (previous[i] + grid.from_below(i) + grid.from_above(i)) * factor *
                   likelihood(point - levels[i]);
    }
  }

  // Backward: the weight of each level given the points from there on. Each way of getting from
  // one point to the next has the product of the two.
  JumpChances chances{std::vector(points.size(), 0.0), std::vector(points.size(), 0.0)};
  const auto backward = row(0);
  for (std::ptrdiff_t i = 0; i < width; ++i) backward[i] = likelihood(points.back() - levels[i]);
  for (std::size_t t = points.size() - 1; t > 0; --t) {
    const auto forward = row(t);
    const Slot point = points[t - 1];
    const double factor = 1 / grid.load({backward, row(1)});
    double stay = 0;
    double up = 0;
    double down = 0;
    for (std::ptrdiff_t i = 0; i < width; ++i) {
      const double higher = grid.from_above(i);
      const double lower = grid.from_below(i);
      stay += forward[i] * backward[i];
      up += forward[i] * higher;
      down += forward[i] * lower;
      backward[i] = (backward[i] + higher + lower) * factor * likelihood(point - levels[i]);
    }
    chances.up[t] = up / (stay + up + down);
    chances.down[t] = down / (stay + up + down);
  }
  return chances;
}

}  // namespace perfsheriff
