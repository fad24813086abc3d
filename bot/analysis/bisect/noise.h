// Estimates a metric's noise from the variation among runs of the same build. It summarises the
// runs as one level for each build, with their covariance, and assumes nothing about where the
// levels change.
//
// Several noise models compete by marginal likelihood. There are five rates of machine drift. Each
// is tried with Gaussian noise, and with a mixture in which some runs are disturbed by spikes, a
// second mode or bursts of other work (mixture.h).
#pragma once

#include <cstddef>
#include <vector>

#include "bot/analysis/bisect/matrix.h"
#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {

// The possibility that all runs of a build were disturbed alike, so that its estimated level is
// wrong.
struct OutlierBuild {
  std::size_t build = 0;
  double log_odds = 0;
  double shift = 0;  // The estimated level minus the true one.
  double variance = 0;
};

// A run's level as a noise model corrects it. Under Gaussian noise, the weight is 1.
struct WeightedLevel {
  double level = 0;
  double weight = 1;
};

// One noise model, fitted to the runs.
struct NoiseFit {
  // The log of the prior times the marginal likelihood.
  double log_evidence = 0;
  bool steady = true;  // Neither drift nor bursts, so runs of different jobs can be compared.
  bool disturbed_upwards = false;
  double variance = 0;  // Of an undisturbed run, inflated for the uncertainty of the estimate.
  std::vector<double> levels;
  Matrix covariance;
  std::vector<OutlierBuild> outliers;
  std::vector<WeightedLevel> runs;  // With their disturbances subtracted, or their weights reduced.
};

// Returns the plausible fits, the best first. Requires at least one run.
std::vector<NoiseFit> fit_noise(const Samples& samples);

}  // namespace perfsheriff::bisection
