// The order of all published versions that were ever listed. A source forgets its old versions, so
// a position cannot be a count of them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bot/store/store.h"

namespace perfsheriff {

struct PlacedVersion {
  std::string version;
  std::int64_t position = 0;  // As Nightly::position.
};

namespace versions {

// Oldest first.
std::vector<PlacedVersion> all(Store& store);
void add(Store& store, const PlacedVersion& placed);

}  // namespace versions
}  // namespace perfsheriff
