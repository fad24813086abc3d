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
using Positions = std::map<std::string, std::int64_t, std::less<>>;

// Stores the versions of `listed` (oldest first, each once) that are new, and returns all that were
// ever listed. `precedes` is as in Catalog.
Positions place_versions(Store& store, const std::vector<std::string>& listed,
                         const Precedes& precedes);

}  // namespace perfsheriff
