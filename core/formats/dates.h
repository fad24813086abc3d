#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace perfsheriff {

// The times in a column of dates, in seconds, under each convention that fits all of its cells:
// ISO 8601, Unix time, day or month first, and with the names of months. So there are none for a
// column of something else, and two if no day is past the 12th.
std::vector<std::vector<double>> read_dates(std::span<const std::string> cells);

}  // namespace perfsheriff
