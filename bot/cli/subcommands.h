// The subcommands of `perfsheriff`. Each is implemented in the source of its name, or in the one
// that is noted beside it. To add a subcommand, declare it here and list it in subcommands.cpp.
#pragma once

#include <vector>

#include "bot/cli/command_line.h"

namespace perfsheriff {

// Returns all subcommands, in the order in which --help lists them.
std::vector<Subcommand> all_subcommands();

Subcommand init_subcommand();
Subcommand check_subcommand();
Subcommand doctor_subcommand();
Subcommand serve_subcommand();
Subcommand event_subcommand();
Subcommand status_subcommand();  // serve.cpp
Subcommand cases_subcommand();
Subcommand show_subcommand();     // cases.cpp
Subcommand comment_subcommand();  // cases.cpp
Subcommand report_subcommand();
Subcommand bisect_subcommand();
Subcommand backfill_subcommand();
Subcommand detect_subcommand();
Subcommand compare_subcommand();
Subcommand convert_subcommand();  // import_export.cpp
Subcommand import_subcommand();   // import_export.cpp
Subcommand export_subcommand();   // import_export.cpp
Subcommand backup_subcommand();
Subcommand restore_subcommand();            // backup.cpp
Subcommand torchbench_detect_subcommand();  // torchbench/detect.cpp
Subcommand torchbench_bisect_subcommand();  // torchbench/bisect.cpp
Subcommand fetch_job_subcommand();
Subcommand manual_subcommand();      // help.cpp
Subcommand completion_subcommand();  // help.cpp

}  // namespace perfsheriff
