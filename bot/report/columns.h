#pragma once

#include <string>
#include <vector>

namespace perfsheriff {

using Rows = std::vector<std::vector<std::string>>;

// A table for a terminal. The first row is its heading, where a colon at the end sets a column to
// the right. Cells may be other people's text.
std::string aligned(Rows rows);

}  // namespace perfsheriff
