#include "bot/analysis/bisect/support.h"

#include <algorithm>
#include <cmath>

#include "bot/analysis/bisect/matrix.h"

namespace perfsheriff::bisection {
namespace {

// The prior odds of builds that vary against a real step. Few projects' builds vary, but those that
// do raise far more alarms, so a nightly's alarm starts from worse odds than a person's question.
constexpr double kOddsIfAsked = 0.015;
constexpr double kOddsAfterAnAlarm = 0.6;
constexpr double kOddsIfKnownToVary = 20;
// Chance seldom moves a build by more than this, but no size rules it out.
constexpr double kUsualVariation = 0.3;
constexpr double kLeastSizeFactor = 0.05;

// About one a month that moves a benchmark, at a build every quarter of an hour.
constexpr double kOutsideChangesPerBuild = 3e-4;
constexpr double kSizesMatch = 0.1;

constexpr int kLeastBuildsASide = 2;
// A rebuild is made if the doubt that is left, times this, is more than the rebuild costs.
constexpr Duration kCostOfAWrongBlame = 40h;
constexpr Duration kCostOfAWrongBlameIfPosted = 4000h;
constexpr double kLeastDoubt = 1e-5;

// The chance of one given sequence of so many builds at each level, if all chances are as likely.
double chance_of_sequence(int before, int after) {
  double chance = 1.0 / (before + 1);
  for (int build = 1; build <= after; ++build) chance *= build / (before + build + 1.0);
  return chance;
}

}  // namespace

double chance_of_coincidence(const StepSupport& support) {
  const auto& [builds, share, size, history] = support;
  double odds = !history ? kOddsIfAsked : history->varies ? kOddsIfKnownToVary : kOddsAfterAnAlarm;
  odds *= std::clamp(square(kUsualVariation / size), kLeastSizeFactor, 1.0);
  const int nightlies = history && !history->varies ? history->steady_builds : 0;
  odds *= chance_of_sequence(builds.before + nightlies, builds.after) / share;
  return odds / (1 + odds);
}

// Each later build halved the range, and the true step could be at any commit that it left out.
double chance_of_matching_outside_change(int later_builds) {
  const double odds =
      kOutsideChangesPerBuild * later_builds * kSizesMatch * std::exp2(later_builds);
  return odds / (1 + odds);
}

double doubt_worth_a_build(double most_doubt, Duration cost, bool posted) {
  const Duration at_stake = posted ? kCostOfAWrongBlameIfPosted : kCostOfAWrongBlame;
  return std::min(most_doubt, std::max(kLeastDoubt, cost / at_stake));
}

BuildCounts plan_rebuilds(StepSupport support, BuildCounts least, double doubt, int most_more) {
  BuildCounts more{std::max(least.before, kLeastBuildsASide - support.builds.before),
                   std::max(least.after, kLeastBuildsASide - support.builds.after)};
  const BuildCounts known = support.builds;
  const auto doubt_with = [&](int before, int after) {
    support.builds = {known.before + before, known.after + after};
    return chance_of_coincidence(support);
  };
  for (int added = 0; added < most_more && doubt_with(more.before, more.after) > doubt; ++added) {
    const bool before_helps_more =
        doubt_with(more.before + 1, more.after) < doubt_with(more.before, more.after + 1);
    ++(before_helps_more ? more.before : more.after);
  }
  return more;
}

}  // namespace perfsheriff::bisection
