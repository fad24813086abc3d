// A Job is the runner's input: make these builds, then run these workloads on all of them in
// shuffled rounds. Its output is a JobResult (core/model/job_result.h). Both are exchanged and
// stored as JSON (core/model/json.cpp), so their field names are fixed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/base/names.h"
#include "core/model/build.h"

namespace perfsheriff {

// One value on each axis of a suite's matrix.
using Cell = std::map<std::string, std::string>;

// Formats a cell as "deterministic=on, mode=eval".
inline std::string label_of(const Cell& cell) {
  std::string label;
  for (const auto& [axis, value] : cell) label += (label.empty() ? "" : ", ") + axis + "=" + value;
  return label;
}

// A benchmark that a filtered run must report.
struct WantedTest {
  std::string name;
  std::string selector;  // See Measurement::selector.

  bool operator==(const WantedTest&) const = default;
};

// The figures that the runner takes of a whole run, whatever its command prints. A suite chooses
// them with `measure`.
enum class Usage { PeakMemory, GpuMemory, CpuTime, Instructions, GpuEnergy, BuildTime, BinarySize };
constexpr auto names_of(Usage) {
  return names("peak_memory", "gpu_memory", "cpu_time", "instructions", "gpu_energy", "build_time",
               "binary_size");
}

// A value for Workload::gpus: one GPU if the testbed has any, and otherwise none.
constexpr int kGpuIfAny = -1;

// One cell of one suite.
struct Workload {
  std::string suite;
  Cell cell;
  std::string command;
  std::string format = "auto";
  Environment env;
  std::optional<int> cores;  // If unset, all of the testbed's cores.
  int gpus = 0;
  Duration timeout = 20min;
  std::optional<std::uint64_t> memory;  // A limit, in bytes.
  std::vector<WantedTest> tests;        // If empty, all tests run.
  std::string profile;                  // "perf", or a command that writes a trace. May be empty.
  bool explain_only = false;            // Runs only to explain a case, not for nightlies.
  // The suite's `measure`. If unset, peak memory and GPU memory.
  std::optional<std::vector<Usage>> measure;
  std::vector<std::string> binaries;  // Globs of the files whose machine code is compared.
};

// Whether the suite's `measure` lists this.
inline bool requests(const Workload& workload, Usage usage) {
  return workload.measure && std::ranges::count(*workload.measure, usage) > 0;
}

// Whether it does, or this is measured by default.
inline bool measures(const Workload& workload, Usage usage) {
  if (workload.measure) return requests(workload, usage);
  return usage == Usage::PeakMemory || usage == Usage::GpuMemory;
}

// A testbed's settings for its machine.
struct Machine {
  std::optional<int> core_count;      // With neither a count nor a list: all but one.
  std::vector<int> core_list;         // CPU numbers as the kernel has them.
  std::optional<int> gpu_count;       // With neither a count nor a list: all.
  std::vector<std::string> gpu_list;  // UUIDs or indexes.
  bool shield = false;                // Keep other processes off the cores of a run.
  bool strict = false;                // Refuse to measure on a machine that is unfit for it.
  bool canaries = true;
  std::string user;  // The account that runs measured code. If empty, the runner's own.
  bool sandbox = true;
  // Paths that the sandbox allows beyond its defaults. Each is absolute, or starts with "~/" for
  // the home of the account that runs the commands.
  std::vector<std::string> writable;
  std::vector<std::string> readable;
};

// The bot's files, which the sandbox must protect from measured code.
struct BotAssets {
  std::filesystem::path state_dir;
  // Measured code may neither read nor write these.
  std::vector<std::filesystem::path> secret_files;
  std::vector<std::filesystem::path> read_only;  // Read-only even inside a writable directory.
  bool holds_secret = false;  // If true, a machine without a sandbox refuses the job.
};

// A repository that the bot has fetched. The runner fetches nothing, so it needs no credentials.
struct Repository {
  std::string name;  // Empty for the project, and otherwise as in Pin::name.
  std::filesystem::path path;
  std::string failure;  // Why a submodule's commit could not be fetched. Empty on success.
  // The failure is probably transient: the server has worked before.
  bool failure_may_pass = false;
};

// The files of a published version, which the bot has fetched.
struct Download {
  std::string version;
  std::filesystem::path directory;
};

// If a Download's directory has a file of this name, the download failed, and the file says why.
constexpr std::string_view kDownloadFailure = ".unavailable";

struct Job {
  // The task sets these fields, which say what to measure.
  std::vector<Build> builds;
  std::vector<Workload> workloads;
  int rounds = 1;
  std::uint64_t seed = 0;      // Seeds the shuffling of the rounds.
  bool canaries = false;       // Whether to run canaries, if the machine allows them.
  bool profile = false;        // Profile each run. The times of such runs are not used as evidence.
  bool never_repeats = false;  // Do not repeat disturbed runs: the number of runs must be exact.
  bool hashes_reads = false;   // Fill in Run::files_read.
  bool counts_instructions = false;  // In every workload, if the machine can.
  bool compares_code = false;        // Fill in JobResult::code, from the job's two builds.
  bool lists_sources = false;        // Fill in BuildOutcome::compiled_sources.
  std::string batch;  // Identifies the task. Each build records the batch that it was made for.

  // The bot fills in the remaining fields when it submits the job.
  std::string id;
  std::string testbed;
  Machine machine;
  std::vector<std::string> pass_env;  // Globs for variables to inherit beyond the allowlist.
  bool foreign = false;  // The code comes from a fork, so it shares no cache with other jobs.
  BotAssets assets;
  std::filesystem::path workspace;  // Holds the builds and the shared cache.
  std::filesystem::path config_dir;
  std::uint64_t cache_size = 100'000'000'000;
  Duration keep_builds = 30 * 24h;  // Counted from a build's last use.
  // Keys of builds that unfinished tasks use. Never evicted.
  std::vector<std::string> needed_builds;
  std::vector<Repository> repositories;  // The project and its companions.
  std::vector<Repository> submodules;    // Named by their path from the project's root.
  std::vector<Download> downloads;
};

// The files in a job's directory, which is the whole interface between the bot and a runner:
// `perfsheriff-runner run DIRECTORY`.
struct JobDirectory {
  std::filesystem::path root;

  // The Job, written by the bot.
  std::filesystem::path job() const { return root / "job.json"; }
  // The runner holds this lock while it runs. A second runner for the same job exits.
  std::filesystem::path lock() const { return root / "lock"; }
  // The runner's process id. SIGTERM stops the runner without writing a result.
  std::filesystem::path pid() const { return root / "pid"; }
  // One line for each finished build and run, so that a restarted runner can skip them.
  std::filesystem::path journal() const { return root / "journal.jsonl"; }
  // The JobResult, written atomically at the end.
  std::filesystem::path result() const { return root / "result.json"; }
  std::filesystem::path logs() const { return root / "logs"; }
};

}  // namespace perfsheriff
