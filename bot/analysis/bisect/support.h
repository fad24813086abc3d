// How many independent builds a step needs before anybody is blamed for it.
//
// More runs of two builds prove that the builds differ, but not that their commits do. Builds can
// come out at one of two levels by chance (link order, profile-guided optimisation, autotuning),
// and a bisection of such builds ends at some commit just as neatly as a true one. So the step is
// weighed against that rival: each build takes the new level with an unknown chance, which is
// integrated out (a beta-binomial model). Every further build that falls on its own side of the
// step lowers the rival's odds.
#pragma once

#include <cstddef>
#include <optional>

#include "bot/domain/bisection.h"
#include "core/base/clock.h"

namespace perfsheriff::bisection {

struct BuildCounts {
  int before = 0;  // At the step's old level.
  int after = 0;
};

struct StepSupport {
  BuildCounts builds;
  double share = 1;  // The step's part of the commits that were searched.
  double size = 0;   // As a distance between logarithms. Infinite for a failure.
  std::optional<BuildHistory> history;
};

// The chance that the builds fell this way with no commit behind it.
double chance_of_coincidence(const StepSupport& support);

// The chance that an outside input changed between the making of a step's two builds, by just the
// size of a true step elsewhere. `later_builds` were made after the first of the two.
double chance_of_matching_outside_change(int later_builds);

// Cheap builds are worth more certainty than `most_doubt`, and a blame that is `posted` for all to
// read is worth more than one at a terminal. `cost` is that of one more build.
double doubt_worth_a_build(double most_doubt, Duration cost, bool posted);

// The rebuilds that bring the chance of coincidence below `doubt` if they all agree: at least
// `least`, and at most `most_more` beyond those.
BuildCounts plan_rebuilds(StepSupport support, BuildCounts least, double doubt, int most_more);

}  // namespace perfsheriff::bisection
