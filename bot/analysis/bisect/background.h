// How builds differ when no single commit is to blame. Each background is a prior covariance of the
// differences between neighbouring builds, and they compete for the evidence.
#pragma once

#include <vector>

#include "bot/analysis/bisect/matrix.h"
#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {

struct Background {
  double prior = 0;
  double offset = 0;  // The deviation of each build's own lasting offset, as from code layout.
  double wander = 0;  // That of the sum of many small steps either way, over the whole range.
  double creep = 0;   // That of a trend over the whole range.

  // `shares` is the part of the range's commits that lies in each gap.
  void add_to(Matrix& covariance, const std::vector<double>& shares) const;
  double variance_across(double share) const;
};

// `overall` is the measured change from end to end, and `suspicion` the prior odds that the metric
// has changed at all.
std::vector<Background> backgrounds_for(const Samples& samples, double overall, double suspicion);

}  // namespace perfsheriff::bisection
