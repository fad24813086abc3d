#pragma once

#include "bot/daemon/workers.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Brings the store in line with a new start, or a new configuration. No worker may be running.
void take_over(const Step& step, const Scope& scope);

}  // namespace perfsheriff
