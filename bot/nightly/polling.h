#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bot/model/lookup.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Whether `nightly.poll` has passed or, with `nightly.at`, today's tip has yet to be taken.
bool poll_is_due(const Step& context);
// False, with nothing done, while an earlier poll is unanswered.
bool start_poll(const Step& context);
void on_poll_answered(const Step& context, const Lookup& lookup);

// Has the next poll measure the range of an open issue for which the store has no case, as after a
// backup is restored. The case is then found again, and with it the issue.
void measure_lost_range(const Step& context, std::span<const std::string> commits);

// Starts a task on each testbed that has yet to measure it. `why` ends the line in the log.
void measure_nightly(const Step& context, const PlacedRevision& placed, std::string_view why);

// Silence is a fault too. No new nightly, or none measured, for `nightly.stale_after` opens one
// issue, which closes itself. Time counts from what the bot saw, never from a commit's date.
void check_for_stall(const Step& context);

// For a poll that worked. A git branch that nobody commits to is healthy, unless `stale_after` is
// set: as long as its tip has been measured, no silence is counted.
void note_quiet_branch(const Step& context);

}  // namespace perfsheriff
