// The posterior over where a metric steps: the average over accounts of the noise, backgrounds and
// explanations, each weighed by its evidence.
#pragma once

#include <vector>

#include "bot/analysis/bisect/noise.h"

namespace perfsheriff::bisection {

struct Estimate {
  double mean = 0;
  double variance = 0;
};

// What is believed of one gap between neighbouring builds.
struct StepBelief {
  double past_threshold = 0;  // The chance of a step there that passes the threshold,
  double past_half = 0;       // and of one that passes half of it.
  Estimate size;              // If there is a step.
  Estimate measured;          // The plain difference across it, with the offsets in its variance.
  double noise_variance = 0;  // Of the measured difference; more runs shrink it.
  double background_variance = 0;  // They do not shrink this.
};

struct Steps {
  std::vector<StepBelief> gaps;
  Estimate overall;   // From the first build to the last, with their offsets in its variance.
  double steady = 0;  // The chance that the machine does not drift.
};

// Needs two builds. `suspicion` and `hints` are as in `StepPrior`.
Steps find_steps(const Samples& samples, const std::vector<NoiseFit>& fits, double suspicion,
                 std::vector<double> hints);

}  // namespace perfsheriff::bisection
