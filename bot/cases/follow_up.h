#pragma once

#include "bot/model/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Fills in both, and saves nothing.
void update_from_nightlies(const Step& context, Case& c);

// Has the open cases and their issues brought up to the newest nightly. Each may hold
// megabytes, so each gets a step of its own, after the night's analysis.
void schedule_case_updates(const Step& context);
void update_open_case(const Step& context, Id id);

}  // namespace perfsheriff
