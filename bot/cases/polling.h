// From a poll to the tasks that measure a new nightly.
#pragma once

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

// Starts a task on each testbed that has yet to measure it. `why` ends the line in the log.
void measure_nightly(const Step& step, const PlacedRevision& placed, std::string_view why);

}  // namespace perfsheriff
