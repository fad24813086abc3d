#pragma once

#include <cstddef>
#include <string>

#include "bot/report/explained.h"

namespace perfsheriff {

// Markdown: the case's own signals, what else its change moves, and its other signals, each with
// its cause. Rows beyond `rows` are counted.
std::string signal_table(const Case& c, const Explained& explained, const Config& config,
                         std::size_t rows);

}  // namespace perfsheriff
