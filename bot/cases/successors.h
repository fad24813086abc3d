// Keeps cases attached to series that are still measured, when the configuration changes.
#pragma once

#include "bot/tasks/event_context.h"

namespace perfsheriff {

// A case cannot be fixed in a series that is no longer measured. So when a suite, testbed or
// benchmark is renamed, or a matrix gains an axis, this moves the case's signal, ledger entries and
// waiver to the series that replace the old one. If there are none, the case drops the signal.
void move_cases_to_successors(const EventContext& context);

}  // namespace perfsheriff
