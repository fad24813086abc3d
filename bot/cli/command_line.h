#pragma once

#include <vector>

#include "bot/cli/subcommand.h"

namespace perfsheriff {

// The options that every subcommand takes.
std::vector<Option> options_of(CommonOptions& common);

// Parses the arguments and runs the subcommand that they name.
ExitStatus run_command_line(const std::vector<Subcommand>& subcommands, int argc, char** argv);

}  // namespace perfsheriff
