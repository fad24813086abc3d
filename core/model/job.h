// A job is the only thing that a runner is ever asked to do: make these builds, then run these
// workloads on all of them, in shuffled rounds.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/model/build.h"

namespace perfsheriff {

// One value on each axis of a suite's matrix.
using Cell = std::map<std::string, std::string>;

// "deterministic=on, mode=eval"
std::string label_of(const Cell& cell);

// A benchmark that a filtered run must report.
struct WantedTest {
  std::string name;
  std::string selector;  // As Measurement::selector.

  bool operator==(const WantedTest&) const = default;
};

// One cell of one suite.
struct Workload {
  std::string suite;
  Cell cell;
  std::string command;
  std::string format = "auto";
  Environment env;
  std::optional<int> cores;  // Unset: all of the testbed's.
  int gpus = 0;
  Duration timeout = 20min;
  std::optional<std::uint64_t> memory;  // A limit, in bytes.
  std::vector<WantedTest> tests;        // Empty: all of them.
  std::string profile;                  // "perf", or a command that writes a trace. May be empty.
  bool explain_only = false;            // Nightlies leave it out.
};

// How a testbed's machine is to be used.
struct Machine {
  std::optional<int> core_count;      // With neither a count nor a list: all but one.
  std::vector<int> core_list;         // The system's own numbers.
  std::optional<int> gpu_count;       // With neither a count nor a list: all.
  std::vector<std::string> gpu_list;  // UUIDs or indexes.
  bool shield = false;
  bool strict = false;
  bool canaries = true;
  std::string user;  // The account of measured code. Empty: the runner's.
  bool sandbox = true;
  // What the sandbox allows beyond its defaults. Each is absolute, or starts with "~/" for the home
  // of the account that runs the commands.
  std::vector<std::string> writable;
  std::vector<std::string> readable;
};

// What the bot has that the sandbox must keep from measured code.
struct BotAssets {
  std::filesystem::path state_dir;
  std::vector<std::filesystem::path> secret_files;  // Neither read nor written.
  std::vector<std::filesystem::path> read_only;     // Even where they lie in a writable directory.
  bool holds_secret = false;  // If so, a machine that has no sandbox refuses the job.
};

// A repository that the bot has fetched. The runner fetches nothing, so it needs no credentials.
struct Repository {
  std::string name;  // Empty for the project, else as Pin::name.
  std::filesystem::path path;
  std::string failure;  // Why a commit of a submodule could not be fetched, if one could not.
  bool failure_may_pass = false;  // Its server has worked before, and does not answer now.
};

// The files of a published version, which the bot has fetched.
struct Download {
  std::string version;
  std::filesystem::path folder;
};

struct Job {
  // What to do, as a task decides it.
  std::vector<Build> builds;
  std::vector<Workload> workloads;
  int rounds = 1;
  std::uint64_t seed = 0;      // Of the shuffle.
  bool canaries = false;       // Whether to take them, if the machine allows.
  bool profile = false;        // Each run gives a profile, and its times are no evidence.
  bool never_repeats = false;  // Not even a disturbed run, since the number of runs must be exact.
  bool hashes_reads = false;   // Each run gives Run::files_read.
  std::string batch;           // Names the task. Each build remembers the one that it was made for.

  // Where, as the bot fills it in when it hands the job over.
  std::string id;
  std::string testbed;
  Machine machine;
  std::vector<std::string> pass_env;  // Globs of inherited variables, beyond the safe ones.
  bool foreign = false;               // The code is a fork's, and shares no cache with other jobs.
  BotAssets assets;
  std::filesystem::path workspace;  // Holds the builds and the shared cache.
  std::filesystem::path config_dir;
  std::uint64_t cache_size = 100'000'000'000;
  Duration keep_builds = 30 * 24h;         // Since their last use.
  std::vector<std::string> needed_builds;  // Keys that live tasks use, and that must be kept.
  std::vector<Repository> repositories;    // The project and its companions.
  std::vector<Repository> submodules;      // By their path from the project's root.
  std::vector<Download> downloads;
};

}  // namespace perfsheriff
