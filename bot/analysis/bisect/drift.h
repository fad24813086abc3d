// Tells builds' levels from the machine's own changes of speed, by generalised least squares:
//
//   run = level of its build + speed of the machine + noise
//
// where the speed is a random walk. With no drift this is each build's mean. With much, only runs
// that are neighbours in time are compared, as in a paired test. A Kalman smoother integrates the
// walk out in time proportional to runs x builds.
#pragma once

#include <vector>

#include "bot/analysis/bisect/matrix.h"
#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {

// A run's level as the noise model reads it. Plain noise has weight 1.
struct Weighted {
  double level = 0;
  double weight = 1;
};

// Variances are in units of the plain noise's.
struct Separation {
  std::vector<double> levels;  // For each build.
  Matrix covariance;
  std::vector<double> speed;   // For each run.
  double log_determinant = 0;  // What integrating out the levels and the walk costs the evidence.
};

// `drift` is the variance that the walk gains in the length of one run.
Separation separate(const Samples& samples, const std::vector<Weighted>& runs, double drift);

}  // namespace perfsheriff::bisection
