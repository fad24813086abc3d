#pragma once

#include <string_view>

#include "bot/config/config.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

// Where a build reports a benchmark under the name that a rule's `renamed_from` gives, calls it by
// its new name, so that builds from both sides of the renaming can be compared.
void apply_renames(const Config& config, std::string_view testbed, FinishedJob& finished);

}  // namespace perfsheriff
