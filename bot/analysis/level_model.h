// A hidden Markov model of a series: a level on a fine grid, which now and then jumps by at least
// most of the threshold, seen through heavy-tailed noise. The threshold belongs in the model. Left
// to a filter afterwards, it lets the level chase every wobble and split real steps in two.
//
// All values here are on a scale where a difference is a relative change.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace perfsheriff {

// A stay away from the level of at most this many points is noise, and no pair of changes.
inline constexpr std::size_t kLongestSpike = 4;

// How a series' points scatter around its level.
struct Scatter {
  double scale = 0;  // Of Student's t with three degrees of freedom.
  // How much of an independent observation a point is.
  double weight = 1;
  // How far from the level the points were that left it and came back. A series with two modes
  // has many at one distance, and the model learns to expect more of them there.
  std::vector<double> strays;
  std::size_t calm_points = 0;
};

Scatter learn_scatter(std::span<const double> values, double threshold);

// For each point, the chance that it is the first after a jump.
struct JumpChances {
  std::vector<double> up;
  std::vector<double> down;
};

// The work is the number of points times the number of levels that are near any of them.
JumpChances jump_chances(std::span<const double> values, const Scatter& scatter, double threshold);

}  // namespace perfsheriff
