#include "bot/analysis/bisect/background.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace perfsheriff::bisection {
namespace {

// Offsets in thresholds. Whoever chose the threshold expects most builds to differ by far less,
// but the larger ones stay possible, and win once several builds scatter.
constexpr std::array<Background, 7> kOffsets{
    {{0.3, 0.12}, {0.35, 0.01}, {0.2, 0.25}, {0.11, 0.45}, {0.03, 0.7}, {0.003, 1.2}, {0.001, 2}}};
// A generous threshold does not make code layout matter more than it does.
constexpr double kLargestUsualOffset = 0.025;
// An exact metric has no luck of layout: its offsets only stand for steps too small to model.
constexpr double kExactOffsetShare = 0.1;
// The offset that goes with a wander or a creep.
constexpr double kMiddlingOffset = 0.2;

constexpr double kWanderPrior = 0.02;
constexpr double kWanderThresholds = 1.5;
constexpr double kCreepPrior = 0.06;  // Against that of a single step.
constexpr double kLeastCreepThresholds = 2;
// A creep is uneven: a stretch holds its share of it, give or take this part of that share.
constexpr double kCreepRoughness = 0.6;
// Steps belong to the background only while each is well under the threshold.
constexpr double kSmallStep = 0.25;

}  // namespace

double Background::variance_across(double share) const {
  return 2 * square(offset) + square(wander) * share + square(kCreepRoughness * creep * share);
}

void Background::add_to(Matrix& covariance, const std::vector<double>& shares) const {
  for (std::size_t gap = 0; gap < shares.size(); ++gap) {
    covariance(gap, gap) += variance_across(shares[gap]);
    if (gap >
        0) {  // The build between two gaps adds its offset to one and takes it from the other.
      covariance(gap, gap - 1) -= square(offset);
      covariance(gap - 1, gap) -= square(offset);
    }
    if (creep == 0) continue;
    for (std::size_t other = 0; other < shares.size(); ++other) {
      covariance(gap, other) += square(creep) * shares[gap] * shares[other];
    }
  }
}

std::vector<Background> backgrounds_for(const Samples& samples, double overall, double suspicion) {
  const double threshold = samples.rise;
  const double unit =
      samples.exact ? kExactOffsetShare * threshold : std::min(threshold, kLargestUsualOffset);
  std::vector<Background> all(kOffsets.begin(), kOffsets.end());
  for (Background& background : all) background.offset *= unit;

  const auto commits =
      static_cast<double>(samples.builds.back().position - samples.builds.front().position);
  all.push_back(
      {.prior = kWanderPrior,
       .offset = kMiddlingOffset * unit,
       .wander = threshold * std::min(kWanderThresholds, kSmallStep * std::sqrt(commits))});
  all.push_back({.prior = kCreepPrior * suspicion,
                 .offset = kMiddlingOffset * unit,
                 .creep = std::min(std::max(std::abs(overall), kLeastCreepThresholds * threshold),
                                   kSmallStep * threshold * commits)});
  return all;
}

}  // namespace perfsheriff::bisection
