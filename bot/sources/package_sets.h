// Which versions of several packages are installed together.
#pragma once

#include <string>
#include <vector>

#include "bot/sources/catalog.h"
#include "bot/sources/index_page.h"

namespace perfsheriff {

struct IndexedPackage {
  std::string name;
  std::vector<IndexedVersion> versions;  // Oldest first.
};

// One listing for each version of the first package that all the others have a match for: that of
// the same day or, for a package that is numbered in step, of the same number. A release of any
// other gets no version, which leaves the choice to pip. `local_tag` is a glob, and may be empty.
std::vector<Listing> package_sets(std::vector<IndexedPackage> packages,
                                  const std::string& local_tag);

}  // namespace perfsheriff
