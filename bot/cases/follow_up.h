// Keeps an open issue current with the nightlies: the chart of its worst series, and whether the
// newest nightly still has the change. This only reads stored points, and never closes a case.
// fix_check.h does that.
#pragma once

#include "bot/model/case.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// Updates the chart and the latest check in `c.explanation`, without saving the case.
void update_from_nightlies(const EventContext& context, Case& c);

// Queues an event for each open, filed case, whose handler is update_open_case(). A case may hold
// megabytes, so each gets its own event, after the night's detection.
void schedule_case_updates(const EventContext& context);
void update_open_case(const EventContext& context, Id id);

}  // namespace perfsheriff
