#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "core/model/measurement.h"

namespace perfsheriff {

// Writes results in perfsheriff's own JSON format, with one measurement on each line.
void write_results(std::FILE* out, const Results& results);

// Quotes text as a CSV cell. Text that a spreadsheet would run as a formula is prefixed with '.
std::string csv_cell(std::string_view text);

}  // namespace perfsheriff
