// The first stage of a nightly: polling the source for the newest build, and starting the tasks
// that measure it. recording.h stores their results, and detection.h looks for changes in them.
//
// This file also reports a stall, which is when nightlies stop arriving or being measured.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bot/model/lookup.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::nightly {

// Whether `nightly.poll` has passed since the last poll or, if `nightly.at` is set, whether today's
// poll is still to be made.
bool poll_is_due(const tasks::EventContext& context);
// Queues the poll's lookup. Returns false and does nothing while an earlier poll is unanswered.
bool start_poll(const tasks::EventContext& context);
// Handles any force-push, and starts measuring the tip if it is new.
void on_poll_answered(const tasks::EventContext& context, const Lookup& lookup);

// Makes the next poll measure the commits of an open issue that has no case in the store, as after
// a backup is restored. The case is then raised again, and finds its issue by its key.
void measure_lost_range(const tasks::EventContext& context, std::span<const std::string> commits);

// Starts a task on each testbed that has not measured the revision yet. `why` ends the log line.
void measure_nightly(const tasks::EventContext& context, const PlacedRevision& placed,
                     std::string_view why);

// Opens one issue if no nightly has been seen, or none measured, for `nightly.stale_after`, and
// closes it when one is. Time counts from when the bot saw a build, never from a commit's date.
void check_for_stall(const tasks::EventContext& context);

// Call after a successful poll. A git branch without new commits is not a stall as long as its tip
// has been measured, unless `nightly.stale_after` is set.
void note_quiet_branch(const tasks::EventContext& context);

}  // namespace perfsheriff::nightly
