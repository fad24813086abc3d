// Turns command-line options into a configuration and a task.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bot/cli/command_line.h"
#include "bot/config/config.h"
#include "bot/model/task.h"

namespace perfsheriff::cli {

// Loads the configuration that --config names, or else the one in the current directory, and
// applies --state-dir. Throws bad input if there is none.
Config require_config(const CommonOptions& options);
// The first and last steps of require_config(), for a subcommand that loads the file in its own
// way.
std::filesystem::path config_file(const CommonOptions& options);
Config with_state_dir(Config config, const CommonOptions& options);

// Returns $XDG_CACHE_HOME, or else ~/.cache.
std::filesystem::path user_cache_dir();
// Returns a configuration without suites for a repository that is named on the command line. Its
// state is in --state-dir, or else in the user's cache directory.
Config config_for_repository(const CommonOptions& options, const std::string& repo);

// The options of the subcommands that measure commits or versions: what to build and run, where,
// and for how long. With --run or --config-text, no configuration file is needed.
struct MeasureOptions {
  std::optional<std::string> repo;
  std::optional<std::string> build;
  std::optional<std::string> run;
  std::optional<std::string> format;
  std::vector<std::string> sources;
  std::optional<std::string> suite;
  std::optional<std::string> testbed;
  std::string tests = "*";
  std::optional<std::string> threshold;
  std::optional<std::string> timeout;
  std::optional<std::string> budget;
  std::vector<std::string> pass_env;
  std::vector<std::string> writable;
  bool no_sandbox = false;
  std::optional<std::string> config_text;
  std::optional<std::string> config_dir;
  std::optional<std::string> config_repo;  // REPO@COMMIT
};

void add_measure_options(MeasureOptions& target, std::vector<Option>& options);

// Returns the configuration that applies, if any, overridden by the options.
Config make_config(const MeasureOptions& given, const CommonOptions& common);
// Returns a task with the priority of a person's request. The caller fills in its `request`.
Task make_task(const MeasureOptions& given, const Config& config);
SeriesFilter make_series_filter(const MeasureOptions& given);

}  // namespace perfsheriff::cli
