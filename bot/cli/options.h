#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bot/cli/command_line.h"
#include "bot/config/config.h"
#include "bot/domain/task.h"

namespace perfsheriff {

// The configuration that the options name or the folder holds, with --state-dir applied.
// Throws bad input if there is none.
Config require_config(const CommonOptions& options);
// Its two halves, for a subcommand that loads the file in its own way.
std::filesystem::path config_file(const CommonOptions& options);
Config with_state_dir(Config config, const CommonOptions& options);

// ~/.cache, or what the user has in its place.
std::filesystem::path user_cache();
// A configuration for a repository that is named on the command line: no suites, and its state
// in --state-dir, or else in the user's cache folder.
Config bare_config(const CommonOptions& options, const std::string& repo);

// Runs the task to its end, or has a running daemon do so, and shows its progress on standard
// error. An unfinished task that asks the same question is resumed. Throws if it fails.
Answer run_task(const Config& config, const Task& task);
// The same in two halves, for a caller to which a failed task is an answer too.
Task run_to_end(const Config& config, const Task& task);
Answer answer_of(Task ended);

struct BenchOptions {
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

void add_options(BenchOptions& target, std::vector<Option>& options);

// The configuration, if there is one that applies, with the options laid over it.
Config config_for(const BenchOptions& given, const CommonOptions& common);
// A person's task, all but its request.
Task task_for(const BenchOptions& given, const Config& config);
Focus focus_of(const BenchOptions& given);

}  // namespace perfsheriff
