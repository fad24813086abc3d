// The Source interface: where builds come from. The git source (git/) builds the project's commits.
// The published source installs the versions that a Catalog lists.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/lookup.h"
#include "core/model/job.h"

namespace perfsheriff::sources {

// Calls may block or throw Error, and may come from several threads at once.
class Source {
 public:
  virtual ~Source() = default;

  // Registers the handlers for PollQuestion, and for the lookups that tasks make about history.
  virtual void add_answerers(Answerers& answerers) = 0;
  // Fetches what the job's builds need, and fills in its repositories, submodules and downloads.
  virtual void supply(Job& job) = 0;
};

// make_source() chooses by `nightly.source`. A source does no I/O until it is used, and the
// configuration must outlive it.
std::unique_ptr<Source> make_source(const Config& config);

// The remaining functions serve subcommands before they start a task. They block while they fetch,
// and are safe beside a running daemon. The main loop must not block, so it asks a
// RevisionQuestion, which resolves names in the same way.
//
// Resolves a name to a published version or, failing that, to a commit. "v1.2^0" is a commit even
// if "v1.2" is a version. Throws bad input if the name is neither.
PlacedRevision resolve_build(const Config& config, const std::string& name);

// The source's last `count` builds, oldest first, or all of them if it has fewer.
std::vector<PlacedRevision> last_builds(const Config& config, std::size_t count);

struct CatalogProbe {
  Revision newest;                    // The newest version that can be installed.
  std::vector<std::string> warnings;  // Signs that no newer version will come.
};

// Checks that the published source has a version to install. It writes nothing to disk.
CatalogProbe probe_catalog(const Config& config);

}  // namespace perfsheriff::sources
