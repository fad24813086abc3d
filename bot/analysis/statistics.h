#pragma once

#include <span>
#include <vector>

#include "core/base/median.h"

namespace perfsheriff {

// These need at least one value.
double mean_of(std::span<const double> values);
// The value that `share` of the others lie below. It is always one of them.
double quantile_of(std::vector<double> values, double share);

// The sample variance, of at least two values.
double variance_of(std::span<const double> values);

// The point beyond which Student's t has probability `tail`.
double critical_t(double degrees_of_freedom, double tail);

// (after - before) / |before|, for holding against a threshold. Any move from zero is a large one.
double relative_move(double before, double after);

// Whether a move is past the threshold. One of just that size is not, however it was rounded.
bool passes(double move, double threshold);

}  // namespace perfsheriff
