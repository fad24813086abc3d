#pragma once

#include "bot/report/status.h"
#include "core/base/json.h"

namespace perfsheriff {

Json status_json(const Overview& overview);

}  // namespace perfsheriff
