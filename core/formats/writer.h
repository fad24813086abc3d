#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "core/model/measurement.h"

namespace perfsheriff {

// Our result JSON, a measurement a line.
void write_results(std::FILE* out, const Results& results);

// One cell of a CSV file. Text that a spreadsheet would run as a formula gets a ' in front.
std::string csv_cell(std::string_view text);

}  // namespace perfsheriff
