#include "bot/cli/subcommands.h"

namespace perfsheriff {

// Each is defined in the file of its name.
Subcommand init_subcommand();
Subcommand check_subcommand();
Subcommand doctor_subcommand();
Subcommand serve_subcommand();
Subcommand event_subcommand();
Subcommand status_subcommand();
Subcommand cases_subcommand();
Subcommand show_subcommand();  // In cases.cpp.
Subcommand comment_subcommand();
Subcommand backfill_subcommand();
Subcommand detect_subcommand();
Subcommand convert_subcommand();
Subcommand compare_subcommand();
Subcommand import_subcommand();
Subcommand export_subcommand();
Subcommand backup_subcommand();
Subcommand restore_subcommand();  // In backup.cpp.
Subcommand torchbench_detect_subcommand();
Subcommand torchbench_bisect_subcommand();
Subcommand bisect_subcommand();
Subcommand fetch_job_subcommand();
Subcommand manual_subcommand();
Subcommand completion_subcommand();

std::vector<Subcommand> all_subcommands() {
  // clang-format off
  return {
      init_subcommand(),
      check_subcommand(),
      doctor_subcommand(),
      serve_subcommand(),
      event_subcommand(),
      status_subcommand(),
      cases_subcommand(),
      show_subcommand(),
      comment_subcommand(),
      bisect_subcommand(),
      backfill_subcommand(),
      detect_subcommand(),
      compare_subcommand(),
      convert_subcommand(),
      import_subcommand(),
      export_subcommand(),
      backup_subcommand(),
      restore_subcommand(),
      torchbench_detect_subcommand(),
      torchbench_bisect_subcommand(),
      fetch_job_subcommand(),
      manual_subcommand(),
      completion_subcommand(),
  };
  // clang-format on
}

}  // namespace perfsheriff
