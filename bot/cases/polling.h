// From a poll to the tasks that measure a new nightly.
#pragma once

#include "bot/domain/lookup.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Whether `nightly.poll` has passed or, with `nightly.at`, today's tip has yet to be taken.
bool poll_is_due(const Step& step);
// False, with nothing done, while an earlier poll is unanswered.
bool start_poll(const Step& step);
void on_poll_settled(const Step& step, const Lookup& lookup);

}  // namespace perfsheriff
