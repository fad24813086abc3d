// From a poll to the tasks that measure a new nightly.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bot/domain/lookup.h"
#include "bot/domain/questions.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Whether `nightly.poll` has passed or, with `nightly.at`, today's tip has yet to be taken.
bool poll_is_due(const Step& step);
// False, with nothing done, while an earlier poll is unanswered.
bool start_poll(const Step& step);
void on_poll_settled(const Step& step, const Lookup& lookup);

// Has the next poll measure the range of an open issue for which the store has no case, as after a
// backup is restored. The case is then found again, and with it the issue.
void measure_lost_range(const Step& step, std::span<const std::string> commits);

// Starts a task on each testbed that has yet to measure it. `why` ends the line in the log.
void measure_nightly(const Step& step, const PlacedRevision& placed, std::string_view why);

}  // namespace perfsheriff
