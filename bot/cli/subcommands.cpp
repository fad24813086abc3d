#include "bot/cli/subcommands.h"

namespace perfsheriff {

// Each is defined in the file of its name.

std::vector<Subcommand> all_subcommands() { return {}; }

}  // namespace perfsheriff
