// Prepares a build or benchmark command: its shell, working directory, variables, sandbox and log.
// docs/command-environment.md specifies what a command can rely on.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job.h"
#include "core/process/supervise.h"
#include "runner/workspace/build_directory.h"
#include "runner/workspace/sandbox_policy.h"

namespace perfsheriff::runner {

// Whether the build's prefix is a Python virtual environment.
bool has_venv(const Build& build);
// Returns a regular expression such as "^a$|^b$", in syntax common to POSIX, Python, Go and Rust.
std::string benchmark_filter(const std::vector<WantedTest>& tests);

// The directory for temporary files, which is deleted when the runner exits.
fs::path scratch_directory(const JobDirectory& directory);
// The "NAME=value" in the environment of every process of this job, by which leftovers are found.
std::string job_marker(const JobDirectory& directory);

class CommandEnvironment {
 public:
  CommandEnvironment(const Job& job, const JobDirectory& directory,
                     std::optional<process::SystemAccount> account);

  // Returns the launch for one command, and clears the previous command's output files. For a build
  // command, pass an empty workload.
  process::LaunchOptions prepare(const std::string& command, const Build& build,
                                 const BuildDirectory& build_dir, const Workload& workload,
                                 std::size_t cores) const;

  fs::path output_file() const { return scratch_ / "output/result.json"; }
  fs::path output_directory() const { return scratch_ / "outputs"; }
  // Whether the sandbox keeps commands from reading this file. The path must contain no symlink.
  bool hides(const fs::path& file) const { return sandbox_ && sandbox_->hides(file); }

 private:
  void reset_scratch(const std::vector<WantedTest>& tests) const;
  void confine(process::LaunchOptions& launch, const BuildDirectory& build_dir) const;

  fs::path scratch_;
  fs::path cache_;
  std::optional<process::SystemAccount> account_;
  mutable std::optional<JobSandbox> sandbox_;  // Mutable because it caches the common policy.
  std::vector<std::string> withheld_;  // The names of our variables that commands do not get.
  Environment inherited_;  // Our variables that commands get, unless the configuration sets them.
  Environment job_variables_;  // The PERFSHERIFF_ variables that all commands of the job share.
  std::string shell_;
};

// Returns a launch that bypasses the shell, if the command is one program with plain arguments.
// Starting bash takes a millisecond or two, which `format: wall` would count as the command's time.
std::optional<process::LaunchOptions> without_shell(process::LaunchOptions launch);

// Names the log files of one command. Each execution gets a new log, created just before it starts.
// So the logs also count the executions, including those of a runner that was killed.
class CommandLogs {
 public:
  // `name` is the logs' common prefix, such as "build-0".
  CommandLogs(const JobDirectory& directory, const std::string& name)
      : stem_(directory.logs() / name) {}

  int count() const {
    int starts = 0;
    while (std::filesystem::exists(path(starts + 1))) ++starts;
    return starts;
  }
  std::filesystem::path next() const { return path(count() + 1); }

 private:
  std::string path(int start) const { return stem_ + "." + std::to_string(start) + ".log"; }

  std::string stem_;
};

}  // namespace perfsheriff::runner
