// What the nightlies around a case show: the chart of its worst series, and whether the newest
// still has the change. This reads stored points and convicts nobody. A fix is verified elsewhere.
#pragma once

#include "bot/domain/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Fills in both, and saves nothing.
void read_aftermath(const Step& step, Case& c);

// Has the open cases and their issues brought up to the newest nightly. Each may hold
// megabytes, so each gets a step of its own, after the night's analysis.
void follow_open_cases(const Step& step);
void follow_case(const Step& step, Id id);

}  // namespace perfsheriff
