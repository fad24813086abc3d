// The configuration as plain structs. The defaults here are the documented ones.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/names.h"
#include "core/model/build.h"
#include "core/model/job.h"
#include "core/model/measurement.h"

namespace perfsheriff {

struct CompanionConfig {
  std::string name;
  std::string repo;
  std::optional<std::string> ref;  // Unset: by date.
};

struct ProjectConfig {
  std::string repo;  // A URL, or an absolute path. With a published source it may be empty.
  std::string branch = "main";
  std::string name;
  Recipe recipe;
  std::uint64_t cache_size = 100'000'000'000;
  std::vector<CompanionConfig> companions;
  std::vector<std::string> pass_env;  // Globs.
};

enum class SourceKind { Git, Pip, Releases, Workflow, Command };
constexpr auto names_of(SourceKind) {
  return names("git", "pip", "releases", "workflow", "command");
}

// Its `install`, `commit` and `index_url` are part of each recipe.
struct NightlyConfig {
  SourceKind source = SourceKind::Git;
  Duration poll = 10min;
  std::optional<Duration> at;           // Since midnight, UTC.
  std::optional<Duration> stale_after;  // Unset: three days, and a git branch may stay quiet.

  std::vector<std::string> packages;  // The first gives a build its version.
  std::string index_url;              // As it was written, perhaps with credentials.
  std::string local_tag;
  std::string asset;  // A glob.
  std::string workflow;
  std::string artifact;  // A glob.
  std::string list;      // A command.
};

struct SuiteConfig {
  std::string name;
  Recipe recipe;                    // The project's, with the suite's own `build` if it has one.
  std::vector<Workload> workloads;  // One for each cell of the matrix; never empty.
  std::vector<std::string> sources;
  int runs = 3;
  std::vector<std::string> testbeds;  // Empty: all.
  Environment build_env;              // The part of `recipe.env` that the suite itself sets.
};

struct Rule {
  // Globs that select series. All that are set must match.
  std::optional<std::string> tests;
  std::optional<std::string> suite;
  std::optional<std::string> metric;
  std::optional<std::string> testbed;
  Cell axes;

  std::optional<double> threshold;
  std::optional<bool> ignore;
  std::optional<Better> better;
  std::optional<std::string> renamed_from;
  std::optional<std::string> control;
  std::optional<std::vector<std::string>> cc;
  std::optional<std::vector<std::string>> labels;
};

struct BisectConfig {
  Duration budget = 12h;
  double confidence = 0.99;
};

enum class ExecutorKind { Local, Slurm, Actions };
constexpr auto names_of(ExecutorKind) { return names("local", "slurm", "actions"); }

struct SlurmConfig {
  std::string partition;
  std::optional<Duration> time_limit;  // Unset: from the job's own timeouts.
  std::vector<std::string> options;    // More arguments for sbatch.
};

// The workflow that runs a testbed's jobs.
struct RunnerWorkflowConfig {
  std::string repo;
  std::string workflow = "perfsheriff-job.yml";
  std::string ref;
  std::vector<std::string> labels;
};

struct TestbedConfig {
  std::string name = "local";
  Machine machine;
  int slots = 1;
  bool ephemeral = false;  // Its machine differs from job to job.
  ExecutorKind executor = ExecutorKind::Local;
  SlurmConfig slurm;
  RunnerWorkflowConfig actions;
  Environment env;  // For its builds and runs. It overrides the project's, but not a suite's.
};

struct ReportConfig {
  std::vector<std::string> cc;  // Each with its "@".
  std::vector<std::string> labels;
  Duration wait = 6h;
  std::optional<Duration> budget;  // Of an explanation. Unset: that of a bisection.
  bool improvements = false;
  bool quote_config = true;  // In the reproduce command.
};

struct PullRequestsConfig {
  bool notes = true;  // Whether a culprit's pull request gets a comment.
};

struct GitHubAppConfig {
  std::string id;
  std::filesystem::path private_key_file;
};

struct GitHubConfig {
  std::string repo;
  std::string source_repo;
  std::string api_url = "https://api.github.com";
  std::optional<GitHubAppConfig> app;
};

struct ServerConfig {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::string url;
  bool is_public = false;
};

// How long what can be made again is kept. History and cases are kept for good.
struct KeepConfig {
  Duration logs = 30 * 24h;     // A job's folder.
  Duration builds = 30 * 24h;   // Since a build or a download was last used.
  Duration samples = 90 * 24h;  // A job's runs, in the store.
};

struct Config {
  std::filesystem::path file;    // Empty if there is none.
  std::filesystem::path folder;  // The file's own. It and all paths below are absolute.
  std::filesystem::path state_dir;
  ProjectConfig project;
  NightlyConfig nightly;
  std::vector<SuiteConfig> suites;
  double threshold = 0.05;
  std::vector<Rule> rules;
  std::map<std::string, Environment> variants;
  BisectConfig bisect;
  std::vector<TestbedConfig> testbeds{TestbedConfig{}};
  ReportConfig report;
  PullRequestsConfig pull_requests;
  std::optional<GitHubConfig> github;
  ServerConfig server;
  KeepConfig keep;
  std::string run_url;  // Of the Actions run that this process is part of, if it is.
};

}  // namespace perfsheriff
