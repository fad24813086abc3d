// The posterior over a metric's change points, by Bayesian model averaging.
//
// The data are the differences between neighbouring builds' levels. A model combines a noise fit
// (noise.h) with a background, which says how builds differ without any culprit. Under each model,
// a search finds the likely hypotheses: sets of steps and outlier builds. All hypotheses of all
// models are then averaged, weighted by prior and marginal likelihood. Choosing the best model
// instead would overstate the confidence, since a few runs seldom tell the models apart.
#pragma once

#include <vector>

#include "bot/analysis/bisect/noise.h"

namespace perfsheriff::bisection {

struct Estimate {
  double mean = 0;
  double variance = 0;
};

// The posterior for one interval between neighbouring builds.
struct StepPosterior {
  double past_threshold = 0;  // The probability of a step that passes the threshold.
  double past_half = 0;       // The probability of a step that passes half the threshold.
  Estimate size;              // Of the step, given that there is one.
  Estimate measured;  // The difference across the interval. Its variance includes build offsets.
  double noise_variance = 0;       // The part of the variance that more runs reduce.
  double background_variance = 0;  // The part that more runs do not reduce.
};

struct ChangePointPosterior {
  std::vector<StepPosterior> intervals;
  Estimate overall;   // From the first build to the last. Its variance includes their offsets.
  double steady = 0;  // The probability that the machine has neither drift nor bursts.
};

// Requires two builds. `prior_odds` are the odds of a first step anywhere. `shared_odds` has, for
// each interval, the odds of a step that other metrics suggest.
ChangePointPosterior infer_change_points(const Samples& samples, const std::vector<NoiseFit>& fits,
                                         double prior_odds, std::vector<double> shared_odds);

}  // namespace perfsheriff::bisection
