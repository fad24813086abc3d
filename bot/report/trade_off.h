// What a change costs and gains over the whole suite. All of it is Markdown, and empty where there
// is nothing to say.
#pragma once

#include <cstddef>
#include <string>

#include "bot/report/explained.h"

namespace perfsheriff {

// "geometric mean 0.4% slower; 2 slower, 1 faster, 61 unchanged"
std::string tally_in_words(const Tally& tally);

// Each benchmark that moved, with a column for each metric, above the whole suite's tallies.
std::string side_by_side(const Explained& explained, const Config& config, std::size_t rows);

}  // namespace perfsheriff
