// What a build or benchmark command gets: its shell, its folder, its environment and its sandbox.
// docs/command-environment.md is the contract.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/job.h"
#include "core/model/job_folder.h"
#include "core/process/launch.h"
#include "runner/workspace/build_cache.h"
#include "runner/workspace/sandbox_policy.h"

namespace perfsheriff {

// Whether the build's prefix is a Python virtual environment.
bool has_venv(const Build& build);
// Returns a regular expression such as "^a$|^b$", in syntax common to POSIX, Python, Go and Rust.
std::string benchmark_filter(const std::vector<WantedTest>& tests);

// The directory for temporary files, which is deleted when the runner exits.
fs::path scratch_directory(const JobFolder& folder);
// The "NAME=value" in the environment of every process of this job, by which leftovers are found.
std::string job_marker(const JobFolder& folder);

class CommandEnvironment {
 public:
  CommandEnvironment(const Job& job, const JobFolder& folder, std::optional<SystemAccount> account);

  // Returns the launch for one command, and clears the previous command's output files. For a build
  // command, pass an empty workload.
  Launch prepare(const std::string& command, const Build& build, const BuildFolder& build_dir,
                 const Workload& workload, std::size_t cores) const;

  fs::path output_file() const { return scratch_ / "output/result.json"; }
  fs::path output_folder() const { return scratch_ / "outputs"; }
  // Whether the sandbox keeps commands from reading this file. The path must contain no symlink.
  bool hides(const fs::path& file) const { return sandbox_ && sandbox_->hides(file); }

 private:
  void reset_scratch(const std::vector<WantedTest>& tests) const;
  void confine(Launch& launch, const BuildFolder& build_dir) const;

  fs::path scratch_;
  fs::path cache_;
  std::optional<SystemAccount> account_;
  mutable std::optional<JobSandbox> sandbox_;  // Mutable because it caches the common policy.
  std::vector<std::string> withheld_;  // The names of our variables that commands do not get.
  Environment inherited_;
  Environment ours_;
  std::string shell_;
};

// Returns a launch that bypasses the shell, if the command is one program with plain arguments.
// Starting bash takes a millisecond or two, which `format: wall` would count as the command's time.
std::optional<Launch> without_shell(Launch launch);

}  // namespace perfsheriff
