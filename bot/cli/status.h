#pragma once

#include "bot/config/config.h"
#include "core/base/json.h"

namespace perfsheriff {

// What `status --json` prints.
Json status_json(const Config& config);

}  // namespace perfsheriff
