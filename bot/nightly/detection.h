// The last stage of a nightly: running the detector (bot/analysis/detector.h) on each series, and
// raising cases. All series that changed since the same nightly form one case, however many there
// are. bot/cases/lifecycle.h takes over from there.
#pragma once

#include <string>

#include "bot/model/series.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::nightly {

// Examines each series of the testbed up to this nightly, whose points must be stored already.
void raise_cases(const tasks::EventContext& context, const Nightly& nightly,
                 const std::string& testbed);

}  // namespace perfsheriff::nightly
