#include "bot/analysis/bisect/support.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bot/analysis/bisect/matrix.h"

namespace perfsheriff::bisection {
namespace {

// The prior odds of varying builds, against a real step. Few projects have varying builds, but
// those raise far more alarms. So the odds are higher after a nightly's alarm than when a person
// asks.
constexpr double kOddsIfAsked = 0.015;
constexpr double kOddsAfterAnAlarm = 0.6;
constexpr double kOddsIfKnownToVary = 20;
// Builds seldom vary by more than this, but no size rules it out.
constexpr double kUsualVariation = 0.3;
constexpr double kMinSizeFactor = 0.05;

// About one change a month that moves a benchmark, at one build every quarter of an hour.
constexpr double kOutsideChangesPerBuild = 3e-4;
constexpr double kSizesMatch = 0.1;

constexpr int kMinBuildsASide = 2;
// A rebuild is made if the remaining error probability, times this, exceeds the rebuild's cost.
constexpr Duration kCostOfAWrongBlame = 40h;
constexpr Duration kCostOfAWrongBlameIfPosted = 4000h;
constexpr double kMinError = 1e-5;

// The probability of one given sequence with these numbers of builds at each level, under a uniform
// prior on the rate.
double sequence_probability(int before, int after) {
  double probability = 1.0 / (before + 1);
  for (int build = 1; build <= after; ++build) probability *= build / (before + build + 1.0);
  return probability;
}

}  // namespace

double share_of_error(std::span<const double> weights, Position last, Range step) {
  const double by_length = static_cast<double>(step.candidates()) / static_cast<double>(last);
  if (weights.empty()) return by_length;
  const std::span<const double> own = weights.subspan(step.good, step.candidates());
  const double by_weight =
      std::reduce(own.begin(), own.end()) / std::reduce(weights.begin(), weights.end());
  return std::lerp(by_length, by_weight, kShareByWeight);
}

double coincidence_probability(const StepSupport& support) {
  const auto& [builds, share, size, history] = support;
  double odds = !history ? kOddsIfAsked : history->varies ? kOddsIfKnownToVary : kOddsAfterAnAlarm;
  odds *= std::clamp(square(kUsualVariation / size), kMinSizeFactor, 1.0);
  const int nightlies = history && !history->varies ? history->steady_builds : 0;
  odds *= sequence_probability(builds.before + nightlies, builds.after) / share;
  return odds / (1 + odds);
}

// Each later build halved the range, and the true step could be at any commit that it left out.
double matching_outside_change_probability(int later_builds) {
  const double odds =
      kOutsideChangesPerBuild * later_builds * kSizesMatch * std::exp2(later_builds);
  return odds / (1 + odds);
}

double error_worth_a_build(double max_error, Duration cost, bool posted) {
  const Duration at_stake = posted ? kCostOfAWrongBlameIfPosted : kCostOfAWrongBlame;
  return std::min(max_error, std::max(kMinError, cost / at_stake));
}

BuildCounts plan_rebuilds(StepSupport support, BuildCounts least, double target_error,
                          int max_extra) {
  BuildCounts more{std::max(least.before, kMinBuildsASide - support.builds.before),
                   std::max(least.after, kMinBuildsASide - support.builds.after)};
  const BuildCounts known = support.builds;
  const auto error_with = [&](int before, int after) {
    support.builds = {known.before + before, known.after + after};
    return coincidence_probability(support);
  };
  for (int added = 0; added < max_extra && error_with(more.before, more.after) > target_error;
       ++added) {
    const bool before_helps_more =
        error_with(more.before + 1, more.after) < error_with(more.before, more.after + 1);
    ++(before_helps_more ? more.before : more.after);
  }
  return more;
}

}  // namespace perfsheriff::bisection
