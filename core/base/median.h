#pragma once

#include <span>

namespace perfsheriff {

// `values` must not be empty.
double median_of(std::span<const double> values);

}  // namespace perfsheriff
