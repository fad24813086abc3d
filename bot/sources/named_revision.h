#pragma once

#include "bot/config/config.h"
#include "bot/domain/threads.h"

namespace perfsheriff {

// Answers a RevisionQuestion. Throws bad input if the project has no such commit.
NamedRevision find_named_revision(const Config& config, const RevisionQuestion& question);

}  // namespace perfsheriff
