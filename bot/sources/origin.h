#pragma once

#include "bot/config/config.h"
#include "core/model/build.h"

namespace perfsheriff {

// Finds the commit that a published version was built from, and so answers an OriginQuestion.
// Returns an empty revision if the commit is unknown.
Revision find_version_commit(const Config& config, const Revision& published);

}  // namespace perfsheriff
