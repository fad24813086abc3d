// A hidden Markov model of a series, solved by the forward-backward algorithm. The hidden state is
// a level on a fine grid, which occasionally jumps by at least 80% of the threshold. The points are
// that level plus heavy-tailed noise (Student's t).
//
// The threshold is part of the model on purpose. If it were applied afterwards, the level would
// follow every small fluctuation, and real steps would be split in two.
//
// All values here are on a scale where a difference is a relative change.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace perfsheriff::analysis {

// An excursion of at most this many points is noise, and not a pair of changes.
inline constexpr std::size_t kLongestSpike = 4;

// How a series' points scatter around its level.
struct Scatter {
  double scale = 0;  // The scale of Student's t with three degrees of freedom.
  // The fraction of an independent observation that a point is worth, given autocorrelation.
  double weight = 1;
  // The residuals of the points that left the level and came back. A bimodal series has many at one
  // distance, and the model learns to expect more of them there.
  std::vector<double> outliers;
  std::size_t calm_points = 0;
};

Scatter estimate_scatter(std::span<const double> values, double threshold);

// For each point, the probability that it is the first after a jump.
struct JumpProbabilities {
  std::vector<double> up;
  std::vector<double> down;
};

// The cost is the number of points times the number of grid levels that are near any of them.
JumpProbabilities jump_probabilities(std::span<const double> values, const Scatter& scatter,
                                     double threshold);

}  // namespace perfsheriff::analysis
