// Basic statistics, and the comparison of a relative change with a threshold.
#pragma once

#include <span>
#include <vector>

#include "core/base/numbers.h"

namespace perfsheriff::analysis {

// These need at least one value.
double mean_of(std::span<const double> values);
// The value that `share` of the others lie below. It does not interpolate.
double quantile_of(std::vector<double> values, double share);

// The sample variance, of at least two values.
double variance_of(std::span<const double> values);
// The sum of the values' distances from their median.
double absolute_error(std::span<const double> values);

// The critical value of Student's t, for a one-sided tail probability.
double critical_t(double degrees_of_freedom, double tail);

// (after - before) / |before|, to compare with a threshold. Any move from zero is a large one.
double relative_move(double before, double after);

// Whether a move exceeds the threshold. A move of exactly that size does not, even with rounding
// errors.
bool passes(double move, double threshold);

}  // namespace perfsheriff::analysis
