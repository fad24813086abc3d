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

// The build that a person means: a version of the source, else a commit. "v1.2^0" is a commit even
// where "v1.2" is a version. Throws bad input if it is neither.
PlacedRevision resolve_build(const Config& config, const std::string& name);

// The source's last builds, oldest first. Fewer if it has fewer.
std::vector<PlacedRevision> last_builds(const Config& config, std::size_t count);

struct CatalogProbe {
  Revision newest;                    // That can be installed.
  std::vector<std::string> warnings;  // Signs that no newer one will come.
};

// Writes nothing.
CatalogProbe probe_catalog(const Config& config);

}  // namespace perfsheriff
