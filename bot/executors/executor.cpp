#include "bot/executors/executor.h"

#include <algorithm>

#include "bot/config/secrets.h"
#include "bot/executors/local.h"
#include "bot/executors/remote.h"
#include "core/base/environment.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/program.h"
#include "core/process/linux.h"

namespace perfsheriff::executors {
namespace {

// A job that asks for the most resources that any real job on the testbed may need.
Job largest_job(const Config& config, const TestbedConfig& testbed) {
  Job job{.machine = testbed.machine};
  for (const SuiteConfig& suite : config.suites) {
    if (!suite.testbeds.empty() && std::ranges::count(suite.testbeds, testbed.name) == 0) continue;
    job.builds.push_back({suite.recipe});
    job.rounds = std::max(job.rounds, suite.runs);
    job.workloads.insert(job.workloads.end(), suite.workloads.begin(), suite.workloads.end());
  }
  return job;
}

// Makes a local repository's git directory read-only. git reads its configuration when the bot
// fetches from it, and that configuration can name programs to run.
void add_repository(const std::string& repo, BotAssets& assets) {
  assets.holds_secret |= has_url_credentials(repo) && !repo.starts_with("ssh://");
  if (repo.empty() || !git::Remote{repo}.is_local()) return;
  const fs::path git_directory = fs::path(repo) / ".git";
  std::error_code unreadable;
  assets.read_only.push_back(fs::exists(git_directory, unreadable) ? git_directory
                                                                   : fs::path(repo));
}

}  // namespace

std::unique_ptr<Executor> make_executor(const Config& config, const TestbedConfig& testbed) {
  const fs::path runner = program_directory() / "perfsheriff-runner";
  switch (testbed.executor) {
    case ExecutorKind::Slurm:
      return make_slurm_executor(config, testbed, runner, system_clock());
    case ExecutorKind::Actions:
      return make_actions_executor(config, testbed, system_clock());
    case ExecutorKind::Local:
      break;
  }
  return std::make_unique<LocalExecutor>(runner, config.state_dir / "jobs");
}

std::string probe_testbed(const Config& config, const TestbedConfig& testbed) {
  if (testbed.executor == ExecutorKind::Local) return {};
  const Job job = largest_job(config, testbed);
  return testbed.executor == ExecutorKind::Slurm ? probe_slurm(job, testbed)
                                                 : probe_actions(config, job, testbed);
}

BotAssets find_assets(const Config& config) {
  BotAssets assets{.state_dir = config.state_dir,
                   .holds_secret = has_url_credentials(config.nightly.index_url)};
  for (const std::string_view name : kSecretVariables) {
    assets.holds_secret |= !trim(read_variable(std::string(name))).empty();
    const std::string file(trim(read_variable(std::string(name) + "_FILE")));
    if (!file.empty()) assets.secret_files.push_back(fs::absolute(file));
  }
  if (config.github && config.github->app) {
    assets.secret_files.push_back(config.github->app->private_key_file);
  }
  assets.holds_secret |= !assets.secret_files.empty();

  if (!config.file.empty()) {
    const std::string text = process::read_kernel_file(config.file).value_or("");
    (redact(text) == text ? assets.read_only : assets.secret_files).push_back(config.file);
  }
  // The bot runs `nightly.list` itself, with its secrets, and its scripts are in this directory.
  if (!config.nightly.list.empty()) assets.read_only.push_back(config.directory);
  add_repository(config.project.repo, assets);
  for (const CompanionConfig& companion : config.project.companions) {
    add_repository(companion.repo, assets);
  }
  return assets;
}

process::Command without_secrets(process::Command command) {
  for (const std::string_view name : kSecretVariables) {
    command.environment[std::string(name)] = std::nullopt;
    command.environment[std::string(name) + "_FILE"] = std::nullopt;
  }
  return command;
}

}  // namespace perfsheriff::executors
