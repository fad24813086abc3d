#include "bot/cli/subcommands.h"

namespace perfsheriff {

// Each is defined in the file of its name.
Subcommand init_subcommand();
Subcommand serve_subcommand();
Subcommand status_subcommand();
Subcommand cases_subcommand();
Subcommand show_subcommand();
Subcommand convert_subcommand();

std::vector<Subcommand> all_subcommands() {
  return {
      serve_subcommand(), status_subcommand(),  cases_subcommand(), show_subcommand(),

      init_subcommand(),  convert_subcommand(),
  };
}

}  // namespace perfsheriff
