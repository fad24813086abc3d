// The state "confirming": interleaved runs of the old and the new build test whether a change in
// the history is real.
//
// If the builds differ, the case goes on to bisection. If they agree, the level at which they agree
// gives the reason: the old level means noise, and the new level means that the machine has
// changed. An ephemeral testbed has no lasting level, so there agreement always means noise.
// If a few noisy series alone suggest a new machine, they are first rerun from an earlier build.
//
// A change of the machine can hide a change in the code of the same size. So when the machine has
// changed, a sweep also compares the series that have no signal.
#pragma once

#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/store/store.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

void begin_confirming(const tasks::EventContext& context, Case& c);
void end_confirming(const tasks::EventContext& context, Case& c, const Task& task);

// How a testbed differs between a case's two nights.
struct MachineDifference {
  std::vector<FactChange> changes;  // Facts first, then the canaries that moved.
  std::string summary;              // Plain text. If nothing is known to differ, it says so.
};

MachineDifference machine_difference(store::Store& store, const Case& c);

}  // namespace perfsheriff::cases
