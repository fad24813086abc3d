// A snapshot of a catalog's versions, in the stable order that the store records.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/lookup.h"
#include "bot/sources/catalog.h"
#include "bot/sources/git/mirrors.h"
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

// Use each object from one thread only. Any call may block.
class VersionIndex {
 public:
  VersionIndex(const Config& config, Catalog& catalog);

  // The last `count` installable versions, oldest first. Throws bad input if there are none.
  std::vector<PlacedRevision> last(std::size_t count);
  // Finds a version by its name, which may omit the "+local" part. It also finds a withdrawn
  // version, and one that is no longer listed but was measured as a nightly.
  std::optional<PlacedRevision> find(const std::string& name);
  // Like find(), but throws bad input that lists the newest versions.
  PlacedRevision require(const std::string& name);
  // Answers a VersionsQuestion: `first`, the installable versions after it, and `last`.
  std::vector<PlacedRevision> range(const std::string& first, const std::string& last);

  bool is_withdrawn(const std::string& version) const;

 private:
  PlacedRevision placed(const CatalogEntry& entry);

  const Config& config_;
  Catalog& catalog_;
  Store store_;
  std::vector<CatalogEntry> entries_;
  VersionPositions positions_;
  std::optional<CompanionPins> companions_;
};

// The last `count` installable entries, oldest first. Throws bad input if there are none.
std::vector<CatalogEntry> last_installable(Catalog& catalog,
                                           const std::vector<CatalogEntry>& entries,
                                           std::size_t count);

}  // namespace perfsheriff
