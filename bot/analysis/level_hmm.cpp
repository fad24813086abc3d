#include "bot/analysis/level_hmm.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "bot/analysis/statistics.h"

namespace perfsheriff::analysis {
namespace {

// An index on the grid of levels. A finer grid than this changes no answer.
using GridIndex = std::int64_t;
constexpr double kGridPointsPerScale = 2;

// The prior: one point in a hundred is a jump, to anywhere within 20% on either side.
constexpr double kJumpDensity = 0.01 / 0.4;
// A change of just the threshold's size must be found even if it measures a little less.
constexpr double kMinJump = 0.8;

GridIndex grid_index(double value, const Scatter& scatter) {
  constexpr double kFarthest = 1e15;
  return std::llround(
      std::clamp(value / scatter.scale * kGridPointsPerScale, -kFarthest, kFarthest));
}

// The unnormalised likelihood of a point at each distance from the level.
class EmissionTable {
 public:
  EmissionTable(const Scatter& scatter, GridIndex widest) : reach_(std::min(widest, kReach)) {
    // A floor on the likelihood, so that a single outlier never proves a jump.
    constexpr double kOutlierFloor = 1e-3;
    std::vector<GridIndex> outliers;
    outliers.reserve(scatter.outliers.size());
    for (const double outlier : scatter.outliers) {
      outliers.push_back(std::clamp(grid_index(outlier, scatter), -kReach, kReach));
    }
    for (GridIndex offset = -reach_; offset <= reach_; ++offset) {
      double near_outliers = 0;
      for (const GridIndex outlier : outliers) near_outliers += t_density(offset - outlier);
      near_outliers /= static_cast<double>(scatter.calm_points);
      table_.push_back(std::pow(t_density(offset) + kOutlierFloor + near_outliers, scatter.weight));
    }
  }

  double operator()(GridIndex offset) const {
    return table_.begin()[std::min(std::max(offset, -reach_), reach_) + reach_];
  }

 private:
  static constexpr GridIndex kReach = 512;  // Larger distances count as this one.

  static double t_density(GridIndex offset) {
    const double z = static_cast<double>(offset) / kGridPointsPerScale;
    const double base = 1 + z * z / 3;
    return 1 / (base * base);
  }

  GridIndex reach_;
  std::vector<double> table_;
};

// The levels that are worth considering, and the jumps between them.
class Grid {
 public:
  Grid(std::vector<GridIndex> points, const Scatter& scatter, double threshold)
      : probability_per_level_(kJumpDensity * scatter.scale / kGridPointsPerScale) {
    constexpr auto kNear = static_cast<GridIndex>(kGridPointsPerScale);
    std::ranges::sort(points);
    for (const GridIndex point : points) {
      GridIndex level =
          levels_.empty() ? point - kNear : std::max(point - kNear, levels_.back() + 1);
      for (; level <= point + kNear; ++level) levels_.push_back(level);
    }
    const GridIndex least =
        std::max<GridIndex>(1, grid_index(kMinJump * std::log1p(threshold), scatter));
    for (const GridIndex level : levels_) {
      count_below_.push_back(std::ranges::upper_bound(levels_, level - least) - levels_.begin());
      count_above_.push_back(levels_.end() - std::ranges::lower_bound(levels_, level + least));
    }
    lowest_.resize(levels_.size() + 1);
    highest_.resize(levels_.size() + 1);
  }

  const std::vector<GridIndex>& levels() const { return levels_; }

  // Takes a weight for each level, and returns their sum. It stores prefix sums, from which the
  // weight that jumps carry to any level follows in constant time.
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
    return probability_per_level_ * lowest_.begin()[count_below_.begin()[level]];
  }
  double from_above(std::ptrdiff_t level) const {
    return probability_per_level_ * highest_.begin()[count_above_.begin()[level]];
  }

 private:
  // These are indexed through iterators, because bounds checks would double the time of the inner
  // loops.
  double probability_per_level_;
  std::vector<GridIndex> levels_;
  // For each level, how many others are far enough from it for a jump.
  std::vector<std::ptrdiff_t> count_below_;
  std::vector<std::ptrdiff_t> count_above_;
  // Item n is the total weight of the n lowest levels, and of the n highest.
  std::vector<double> lowest_;
  std::vector<double> highest_;
};

// The scale of the noise, from the distances between points that are `lag` apart.
double scale_at(std::size_t lag, std::span<const double> values, double threshold) {
  // Even the quietest benchmark varies by this much over weeks.
  constexpr double kMinScale = 0.004;
  // The median distance between two values of Student's t with three degrees of freedom.
  constexpr double kMedianDistance = 1.22;
  const double least = std::min(kMinScale, threshold / 2);
  if (values.size() <= lag) return least;
  std::vector<double> distances;
  for (std::size_t i = lag; i < values.size(); ++i) {
    distances.push_back(std::abs(values[i] - values[i - lag]));
  }
  // An estimate from few points may well be too low, which would cause false alerts.
  const double inflation = 1 + 4 / static_cast<double>(values.size());
  return std::max(least, inflation * median_of(distances) / kMedianDistance);
}

// The weight of a point. If neighbours are closer to each other than more distant points are, the
// noise is autocorrelated, and each point carries less information.
double point_weight(std::span<const double> values, double scale, double threshold) {
  constexpr std::size_t kLag = kLongestSpike + 2;
  // In a short series, most such pairs might span one step.
  constexpr std::size_t kPointsPerLag = 8;
  const std::size_t lag = std::clamp<std::size_t>(values.size() / kPointsPerLag, 1, kLag);
  return std::clamp(scale / scale_at(lag, values, threshold), 0.5, 1.0);
}

}  // namespace

Scatter estimate_scatter(std::span<const double> values, double threshold) {
  // Student's t already explains points that are nearer than this.
  constexpr double kOutlierScales = 3;
  Scatter scatter{.scale = scale_at(1, values, threshold)};
  scatter.weight = point_weight(values, scatter.scale, threshold);
  const double reach = kOutlierScales * scatter.scale;
  for (std::size_t i = kLongestSpike; i + kLongestSpike < values.size(); ++i) {
    const auto near = values.subspan(i - kLongestSpike, 2 * kLongestSpike + 1);
    // Counting shows whether their median is far off, at a fraction of the cost of finding it.
    std::size_t above = 0;
    std::size_t below = 0;
    for (const double other : near) {
      above += other - values[i] > reach ? 1U : 0U;
      below += values[i] - other > reach ? 1U : 0U;
    }
    if (std::max(above, below) > kLongestSpike) {
      scatter.outliers.push_back(values[i] - median_of(near));
    }
  }
  scatter.calm_points = values.size() - scatter.outliers.size();
  return scatter;
}

JumpProbabilities jump_probabilities(std::span<const double> values, const Scatter& scatter,
                                     double threshold) {
  std::vector<GridIndex> points;
  for (const double value : values) points.push_back(grid_index(value - values[0], scatter));
  Grid grid(points, scatter, threshold);
  const auto levels = grid.levels().begin();
  const auto width = std::ssize(grid.levels());
  const EmissionTable likelihood(scatter, grid.levels().back() - grid.levels().front());

  // Forward pass: row t + 1 has the weight of each level at point t, given the points up to it. Row
  // 0 is reserved for the backward pass.
  std::vector<double> table((points.size() + 1) * grid.levels().size());
  const auto row = [&](std::size_t t) { return table.begin() + static_cast<GridIndex>(t) * width; };
  for (std::ptrdiff_t i = 0; i < width; ++i) row(1)[i] = likelihood(points[0] - levels[i]);
  for (std::size_t t = 1; t < points.size(); ++t) {
    const auto previous = row(t);
    const auto current = row(t + 1);
    const GridIndex point = points[t];
    const double factor = 1 / grid.load({previous, current});
    for (std::ptrdiff_t i = 0; i < width; ++i) {
      current[i] = (previous[i] + grid.from_below(i) + grid.from_above(i)) * factor *
                   likelihood(point - levels[i]);
    }
  }

  // Backward pass: the weight of each level, given the points from there on. The weight of a
  // transition between two points is the product of the forward and backward weights.
  JumpProbabilities probabilities{std::vector(points.size(), 0.0), std::vector(points.size(), 0.0)};
  const auto backward = row(0);
  for (std::ptrdiff_t i = 0; i < width; ++i) backward[i] = likelihood(points.back() - levels[i]);
  for (std::size_t t = points.size() - 1; t > 0; --t) {
    const auto forward = row(t);
    const GridIndex point = points[t - 1];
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
    probabilities.up[t] = up / (stay + up + down);
    probabilities.down[t] = down / (stay + up + down);
  }
  return probabilities;
}

}  // namespace perfsheriff::analysis
