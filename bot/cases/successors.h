#pragma once

#include "bot/tasks/step.h"

namespace perfsheriff {

// A case must not wait for ever on a series that is no longer measured. When its suite, its testbed
// or its benchmark is renamed, or its matrix gains an axis, the case moves to the series that took
// its place, with its ledger and its waiver. With no such series, it lets go of the signal.
void move_cases_to_successors(const Step& context);

}  // namespace perfsheriff
