// Gives published versions positions that never change. They lie far apart, so that one which
// turns up late fits between its neighbours.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bot/store/store.h"

namespace perfsheriff {

using Precedes = std::function<bool(const std::string& one, const std::string& other)>;

// Each version's position, by its name.
using VersionPositions = std::map<std::string, std::int64_t, std::less<>>;

// Gives a position to each new version in `listed` (oldest first, without duplicates), and stores
// it. Returns the positions of all versions that were ever listed. `precedes` is Catalog::precedes.
//
// A position never changes. Positions are far apart, so that a version which appears late fits
// between its neighbours.
VersionPositions place_versions(Store& store, const std::vector<std::string>& listed,
                                const Precedes& precedes);

}  // namespace perfsheriff
