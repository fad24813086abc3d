#pragma once

#include <span>

namespace perfsheriff {

// Of at least one value.
double median_of(std::span<const double> values);

}  // namespace perfsheriff
