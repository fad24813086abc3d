// Searches for the likely explanations of the differences between neighbouring builds, under one
// account of the noise and one background. An explanation is a set of causes: steps, each in one
// gap between builds, and flukes. All else is normal, so its evidence has a closed form.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bot/analysis/bisect/noise.h"

namespace perfsheriff::bisection {

struct Cause {
  std::uint16_t id = 0;  // A gap's index; past those, the flukes follow.
  double size = 0;
  double variance = 0;
};

struct Explanation {
  // A range with more steps than this is better searched in parts.
  static constexpr std::size_t kMostCauses = 16;

  double log_weight = 0;
  std::size_t count = 0;
  std::array<Cause, kMostCauses> slots{};

  std::span<const Cause> causes() const { return {slots.data(), count}; }
};

struct StepPrior {
  double suspicion = 1;  // The odds of a first step, anywhere.
  double threshold = 0;
  std::vector<double> shares;  // For each gap, its part of the range's commits.
  std::vector<double> hints;   // For each gap, the odds of a step that other metrics suggest.
};

struct Differences {
  std::vector<double> values;  // Across each gap.
  Matrix covariance;           // From the noise and the background.
  double log_weight = 0;       // Of those two accounts.
};

// Climbs from no cause at all and from the steps of `best`, the best explanation under any account
// so far, and returns those that come near it.
std::vector<Explanation> explain(Differences differences, const std::vector<Fluke>& flukes,
                                 const StepPrior& prior, const Explanation& best);

}  // namespace perfsheriff::bisection
