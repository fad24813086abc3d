#pragma once

#include <vector>

#include "bot/cli/subcommand.h"

namespace perfsheriff {

// In the order in which --help lists them.
std::vector<Subcommand> all_subcommands();

}  // namespace perfsheriff
