#pragma once

#include <string>

#include "bot/model/series.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Looks at the history of each series up to this nightly, whose points are stored.
void detect_changes(const Step& context, const Nightly& nightly, const std::string& testbed);

}  // namespace perfsheriff
