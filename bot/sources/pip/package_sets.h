// Chooses which versions of several packages are installed together.
//
// The first package is the leader, and each of its versions is a build. A matching date or number
// only suggests which version of another package goes with it. The wheels' own requirements decide:
// torchvision of one day often requires torch of the day before, and torchaudio 2.11 works with
// every later torch.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bot/sources/catalog.h"
#include "bot/sources/pip/packaging.h"

namespace perfsheriff::sources {

struct IndexedPackage {
  std::string name;
  std::vector<IndexedVersion> versions;  // Oldest first.
  std::string page_url;                  // The base for the page's relative links.
};

// Returns a version's requirements, or nothing if the index does not serve them. It may cost a
// request.
using RequirementsLookup = std::function<std::optional<std::vector<Requirement>>(
    const IndexedPackage&, const IndexedVersion&)>;

class PackageSets {
 public:
  // `local_tag` is a glob, and may be empty.
  PackageSets(std::vector<IndexedPackage> packages, const std::string& local_tag);

  // Returns an entry for each version of the first package. The other packages have no version yet.
  std::vector<CatalogEntry> entries() const;
  // Chooses the other packages' versions, or leaves one empty for pip to choose. If a package has
  // no compatible version, sets the entry's `problem` and returns false.
  bool complete(CatalogEntry& entry, const RequirementsLookup& pip_requirements) const;

 private:
  std::vector<IndexedPackage> packages_;
};

}  // namespace perfsheriff::sources
