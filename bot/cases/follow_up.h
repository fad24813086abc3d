// Keeps an open issue current with the nightlies: the chart of its worst series, and whether the
// newest nightly still has the change. This only reads stored points, and never closes a case.
// fix_check.h does that.
#pragma once

#include "bot/model/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Updates the chart and the latest check in `c.explanation`, without saving the case.
void update_from_nightlies(const Step& context, Case& c);

// Queues an event for each open, filed case, whose handler is update_open_case(). A case may hold
// megabytes, so each gets its own event, after the night's detection.
void schedule_case_updates(const Step& context);
void update_open_case(const Step& context, Id id);

}  // namespace perfsheriff
