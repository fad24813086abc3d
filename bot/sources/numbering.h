// The order of versions whose names are all that is known of them.
#pragma once

#include <vector>

#include "bot/sources/catalog.h"

namespace perfsheriff {

// Sorts versions by the numbers in their names, if all names follow one scheme, such as "v1.2",
// "b4077" or "nightly-2024-04-25". Otherwise it leaves the order unchanged, and returns false.
bool sort_by_number(std::vector<CatalogEntry>& entries);

}  // namespace perfsheriff
