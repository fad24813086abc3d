#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace perfsheriff {

using Rows = std::vector<std::vector<std::string>>;

// A table for a terminal. The first row is its heading, where a colon at the end sets a column to
// the right. Cells may be other people's text.
// A cell past `widest` is shown whole, and pushes only its own row out of line.
std::string aligned(Rows rows, std::size_t widest = 60);

}  // namespace perfsheriff
