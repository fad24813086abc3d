#pragma once

#include <vector>

#include "bot/cli/command_line.h"

namespace perfsheriff {

// In the order in which --help lists them.
std::vector<Subcommand> all_subcommands();

}  // namespace perfsheriff
