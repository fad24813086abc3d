// Keeps an open issue current with the nightlies: the chart of its worst series, and whether the
// newest nightly still has the change. This only reads stored points, and never closes a case.
// fix_check.h does that.
//
// An issue that nobody has touched for `report.remind_after` gets one reminder. The wait begins
// when the outbox creates the issue, so issues from before an upgrade get none, and it begins again
// when an issue that was filed early gets its result. It is no timer in the inbox, because `serve
// --once` would wait for one, and a changed `remind_after` would not move it. The store knows of
// commands and decisions. The tracker looks for comments and other activity just before it posts
// (bot/tracker/follow_up.h).
#pragma once

#include "bot/model/case.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// Updates the chart and the latest check in `c.explanation`, without saving the case.
void update_from_nightlies(const EventContext& context, Case& c);

// Queues an event for each open, filed case, whose handler is update_open_case(). A case may hold
// megabytes, so each gets its own event, after the night's detection.
void schedule_case_updates(const EventContext& context);
// It also handles a change in one of the case's duplicates, whatever the case's state.
void update_open_case(const EventContext& context, Id id);

// Queues the reminders that are due. Called after each poll for comments.
void queue_due_reminders(const EventContext& context);

}  // namespace perfsheriff
