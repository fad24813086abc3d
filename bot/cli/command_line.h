// The command-line parser, and the list of subcommands. A subcommand describes itself with the
// plain structs below, so that only command_line.cpp includes CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace perfsheriff::cli {

enum class ExitStatus { Done = 0, Regression = 1, BadInput = 2, Failure = 3 };

// The values of the options that every subcommand takes.
struct CommonOptions {
  std::optional<std::string> config;
  std::optional<std::string> state_dir;
  bool json = false;
};

struct Option {
  std::string flag;  // "--threshold", or "FILE" for a positional argument.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::optional<int>*,
               std::optional<double>*, std::vector<std::string>*>
      target;
  std::string help;
  bool required = false;
};

struct Subcommand {
  std::string name;  // "status", or "torchbench detect" for one in a group.
  std::string summary;
  std::string example;
  std::vector<Option> options;  // Their targets point into state that `run` keeps alive.
  std::function<ExitStatus(const CommonOptions&)> run;
};

// Describes the common options, with `common` as their target.
std::vector<Option> common_options(CommonOptions& common);

// Parses the arguments and runs the subcommand that they name.
ExitStatus run_command_line(const std::vector<Subcommand>& subcommands, int argc, char** argv);

// The subcommands. Each is implemented in the source of its name, or in the one that is noted
// beside it. To add a subcommand, declare it here and list it in command_line.cpp.

// Returns all subcommands, in the order in which --help lists them.
std::vector<Subcommand> all_subcommands();

Subcommand init_subcommand();
Subcommand check_subcommand();
Subcommand doctor_subcommand();
Subcommand serve_subcommand();
Subcommand event_subcommand();   // actions.cpp
Subcommand status_subcommand();  // serve.cpp
Subcommand cases_subcommand();
Subcommand show_subcommand();     // cases.cpp
Subcommand comment_subcommand();  // cases.cpp
Subcommand report_subcommand();   // cases.cpp
Subcommand bisect_subcommand();
Subcommand backfill_subcommand();  // history.cpp
Subcommand detect_subcommand();
Subcommand compare_subcommand();
Subcommand convert_subcommand();            // history.cpp
Subcommand import_subcommand();             // history.cpp
Subcommand export_subcommand();             // history.cpp
Subcommand backup_subcommand();             // serve.cpp
Subcommand restore_subcommand();            // serve.cpp
Subcommand torchbench_detect_subcommand();  // torchbench/detect.cpp
Subcommand torchbench_bisect_subcommand();  // torchbench/bisect.cpp
Subcommand fetch_job_subcommand();          // actions.cpp
Subcommand manual_subcommand();             // help.cpp
Subcommand completion_subcommand();         // help.cpp

}  // namespace perfsheriff::cli
