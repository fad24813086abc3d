// What subcommands ask of the source, of whichever kind, before they start a task. These calls
// block while they fetch, and are safe beside a running daemon. A step asks a RevisionQuestion
// (bot/domain/threads.h), which reads a name in the same way.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/questions.h"

namespace perfsheriff {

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

}  // namespace perfsheriff
