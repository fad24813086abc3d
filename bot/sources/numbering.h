// The order of versions whose names are all that is known of them.
#pragma once

#include <vector>

#include "bot/sources/catalog.h"

namespace perfsheriff {

// Sorts them by number, if all are numbered alike, as "v1.2", "b4077" or "nightly-2024-04-25".
// False if they are not, and stay as they are.
bool sort_by_number(std::vector<Listing>& listings);

}  // namespace perfsheriff
