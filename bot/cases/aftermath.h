// What the nightlies around a case show: the chart of its worst series, and whether the newest
// still has the change. This reads stored points and convicts nobody. A fix is verified elsewhere.
#pragma once

#include <string>

#include "bot/domain/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Fills in both, and saves nothing.
void read_aftermath(const Step& step, Case& c);

// Has the testbed's open cases and their issues brought up to its newest nightly. Each may hold
// megabytes, so each gets a step of its own, after the night's analysis.
void follow_open_cases(const Step& step, const std::string& testbed);
void follow_case(const Step& step, Id id);

}  // namespace perfsheriff
