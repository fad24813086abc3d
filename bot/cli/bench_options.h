// The options of the subcommands that measure commits or versions: what to build and run, where,
// how long. With --run or --config-text they need no configuration file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/cli/subcommand.h"
#include "bot/config/config.h"
#include "bot/domain/task.h"

namespace perfsheriff {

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
