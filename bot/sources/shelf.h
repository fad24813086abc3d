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

// One object serves one thread. Each call may block.
class Shelf {
 public:
  Shelf(const Config& config, Catalog& catalog);

  // The last that can be installed, oldest first. Throws bad input rather than give none.
  std::vector<PlacedRevision> last(std::size_t count);
  // The version that a person means, who may leave out its "+local" part. It may be withdrawn or,
  // if it was a nightly, listed no more.
  std::optional<PlacedRevision> find(const std::string& name);
  // Throws bad input, with the newest versions, if there is none.
  PlacedRevision require(const std::string& name);
  // As VersionsQuestion.
  std::vector<PlacedRevision> range(const std::string& first, const std::string& last);

  bool is_withdrawn(const std::string& version) const;

 private:
  PlacedRevision placed(const Listing& listing);

  const Config& config_;
  Catalog& catalog_;
  Store store_;
  std::vector<Listing> listings_;
  Positions positions_;
  std::optional<CompanionPins> companions_;
};

// The last of `listings` that can be installed, oldest first, or bad input.
std::vector<Listing> installable_tail(Catalog& catalog, const std::vector<Listing>& listings,
                                      std::size_t count);

}  // namespace perfsheriff
