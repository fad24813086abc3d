// In which cells of its suite's matrix a change shows.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/report/findings.h"

namespace perfsheriff {

// "Only when `precision=amp` and `deterministic=on`.", with just the pairs that must hold. Empty
// unless some cell was measured and found unchanged.
std::string only_when(const Case& c, const std::vector<Finding>& findings);

// The finding's benchmark in each cell of the matrix, as a table of at most that many rows.
std::string matrix_table(const Case& c, const Finding& finding, std::size_t rows);

}  // namespace perfsheriff
