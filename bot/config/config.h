// The configuration as plain structs, and the functions that load it. Each section of the file has
// a struct here, and the members' initial values are the documented defaults.
//
// To add a key:
//  1. Add a member, with its default, to the section's struct below. Some keys of `project`,
//     `suites` and `testbeds` go to the runner, in `Recipe`, `Workload` and `Machine` (core/model).
//  2. In the section's reader, add the key to `allow_keys` and read its value. sections.h says
//     which file has each reader.
//  3. If the key changes how a benchmark is built or run, write it in portable.cpp too, so that
//     the reproduce command in an issue carries it.
//  4. Describe it in docs/configuration.md, and test it in tests/bot/config.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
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

// Another repository that a build needs.
struct CompanionConfig {
  std::string name;
  std::string repo;
  // Without this or one of Recipe::pin_files, the commit is chosen by the date of the project's.
  std::optional<std::string> ref;
};

struct ProjectConfig {
  std::string repo;  // A URL or an absolute path. It may be empty if builds are published.
  std::string branch = "main";
  std::string name;
  Recipe recipe;
  std::uint64_t cache_size = 100'000'000'000;
  std::vector<CompanionConfig> companions;
  std::vector<std::string> pass_env;  // Globs of the variables that commands inherit.
};

enum class SourceKind { Git, Pip, Releases, Workflow, Command };
constexpr auto names_of(SourceKind) {
  return names("git", "pip", "releases", "workflow", "command");
}

// Where nightlies come from. The keys `install` and `commit` are kept in the project's `Recipe`,
// with a copy of `index_url` that has no credentials.
struct NightlyConfig {
  SourceKind source = SourceKind::Git;
  Duration poll = 10min;
  std::optional<Duration> at;  // The time of day, in UTC.
  // How long without a nightly counts as a stall. If unset, it is three days, and a git branch may
  // go without new commits for any length of time.
  std::optional<Duration> stale_after;

  std::vector<std::string> packages;  // A build takes its version from the first.
  std::string index_url;              // As written, so it may hold credentials.
  std::string local_tag;
  std::string asset;  // A glob.
  std::string workflow;
  std::string artifact;  // A glob.
  std::string list;      // A command.
};

inline constexpr double kDefaultGeomeanThreshold = 0.02;

struct SuiteConfig {
  std::string name;
  Recipe recipe;                    // The project's, with the suite's own `build` if it has one.
  std::vector<Workload> workloads;  // One for each cell of the matrix; never empty.
  std::vector<std::string> sources;
  int runs = 3;
  std::vector<std::string> testbeds;  // If empty, the suite runs on every testbed.
  Environment build_env;              // The part of `recipe.env` that the suite itself sets.
  std::optional<double> geomean_threshold = kDefaultGeomeanThreshold;  // Unset if it is off.
};

struct Rule {
  // These globs select series. Every one that is set must match.
  std::optional<std::string> tests;
  std::optional<std::string> suite;
  std::optional<std::string> metric;
  std::optional<std::string> testbed;
  Cell axes;

  // These apply to the selected series. rules.h combines them.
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
  std::optional<Duration> time_limit;  // If unset, it follows from the job's timeouts.
  std::vector<std::string> options;    // More arguments for sbatch.
};

// The GitHub Actions workflow that runs a testbed's jobs.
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
  bool ephemeral = false;  // Whether each job may get a different machine.
  ExecutorKind executor = ExecutorKind::Local;
  SlurmConfig slurm;
  RunnerWorkflowConfig actions;
  Environment env;  // For builds and runs. It overrides the project's, but not a suite's.
};

struct ReportConfig {
  std::vector<std::string> cc;  // Each with its "@".
  std::vector<std::string> labels;
  Duration wait = 6h;
  std::optional<Duration> budget;  // For explaining a case. If unset, a bisection's budget.
  bool improvements = false;
  bool quote_config = true;  // Whether the reproduce command includes the configuration.
  std::optional<Duration> remind_after = 3 * 24h;  // Unset for no reminders.
};

// Which pull requests are checked without a `/perf compare`: none, those with a label, or all.
enum class CheckMode { Command, Label, All };
constexpr auto names_of(CheckMode) { return names("command", "label", "all"); }

struct PullRequestsConfig {
  CheckMode check = CheckMode::Command;
  std::string label = "performance";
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

// How long to keep data that can be made again. History and cases are kept for ever.
struct KeepConfig {
  Duration logs = 30 * 24h;     // A job's directory.
  Duration builds = 30 * 24h;   // Counted from the last use of a build or a download.
  Duration samples = 90 * 24h;  // A job's runs, in the store.
};

struct Config {
  std::filesystem::path file;       // Empty if there is none.
  std::filesystem::path directory;  // The file's directory. This and all paths below are absolute.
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
  std::string run_url;  // The GitHub Actions run that this process is part of, if any.
};

// ./perfsheriff.yaml, or else ./config.yaml. Unset if neither exists.
std::optional<std::filesystem::path> find_config();

struct YamlNode;
// Changes the parsed YAML before it is read, for example to fill in keys that the file leaves out.
using ConfigEdit = std::function<void(YamlNode& root)>;

// Reads a file, and registers its secrets for masking. A mistake in it is thrown as bad input, with
// the file, the line, the cause and the remedy.
Config load_config(const std::filesystem::path& file, const ConfigEdit& edit = {});
// Reads a text as if it were the content of `file`. It throws likewise, but registers no secrets.
Config parse_config(std::string text, const std::filesystem::path& file,
                    const ConfigEdit& edit = {});

}  // namespace perfsheriff
