#include "bot/cli/subcommands.h"

namespace perfsheriff {

// Each is defined in the file of its name.
Subcommand convert_subcommand();

std::vector<Subcommand> all_subcommands() {
  return {
      convert_subcommand(),
  };
}

}  // namespace perfsheriff
