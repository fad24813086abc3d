#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace perfsheriff {

// Parses a column of dates into Unix times. Returns one reading for each convention that fits all
// cells: ISO 8601, Unix time, day first, month first, or with month names. So there is no reading
// if the column does not hold dates, and there are two if day and month could be swapped.
std::vector<std::vector<double>> read_dates(std::span<const std::string> cells);

}  // namespace perfsheriff
