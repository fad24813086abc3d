#include "bot/cli/subcommands.h"

namespace perfsheriff {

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
      report_subcommand(),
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
