#include "bot/cli/subcommands.h"

namespace perfsheriff {

// Each is defined in the file of its name.
Subcommand init_subcommand();
Subcommand convert_subcommand();

std::vector<Subcommand> all_subcommands() {
  return {
      init_subcommand(),
      convert_subcommand(),
  };
}

}  // namespace perfsheriff
