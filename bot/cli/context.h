// What subcommands share: finding the configuration, and waiting for a task.
#pragma once

#include <filesystem>
#include <optional>

#include "bot/cli/subcommand.h"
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

}  // namespace perfsheriff
