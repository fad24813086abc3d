#pragma once

#include <filesystem>
#include <vector>

#include "bot/analysis/review.h"

namespace perfsheriff {

// The series of a CSV file whose rows are in time order: `series,commit,value`, or what
// `perfsheriff export` writes. An empty value, or one that is not finite, is a gap.
std::vector<SeriesHistory> read_history_csv(const std::filesystem::path& file, double threshold);

}  // namespace perfsheriff
