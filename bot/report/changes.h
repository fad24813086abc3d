// What `perfsheriff detect` prints.
#pragma once

#include <span>
#include <string>

#include "bot/analysis/review.h"

namespace perfsheriff {

// A table with a sparkline for each change, then one of the series that are too noisy.
std::string changes_text(std::span<const Review> reviews);
std::string changes_json(std::span<const Review> reviews);

}  // namespace perfsheriff
