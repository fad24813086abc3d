#pragma once

#include "bot/config/config.h"
#include "core/model/build.h"

namespace perfsheriff {

// Answers an OriginQuestion. Blocks while it fetches.
Revision origin_of_version(const Config& config, const Revision& published);

}  // namespace perfsheriff
