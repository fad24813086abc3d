// A catalog's versions at one moment, in the order that the store remembers.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/domain/questions.h"
#include "bot/sources/catalog.h"
#include "bot/sources/companions.h"
#include "bot/sources/positions.h"

namespace perfsheriff {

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
