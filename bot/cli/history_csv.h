#pragma once

#include <filesystem>
#include <vector>

#include "bot/analysis/review.h"

namespace perfsheriff {

// The series of a CSV file of `series,commit,value`, or of what `perfsheriff export` writes. Rows
// are taken in the order of their dates, or else of the file. An empty value, or one that is not
// finite, is a gap.
std::vector<SeriesHistory> read_history_csv(const std::filesystem::path& file, double threshold);

}  // namespace perfsheriff
