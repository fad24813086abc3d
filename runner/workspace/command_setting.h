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
// "^a$|^b$", in the part of the syntax that POSIX, Python, Go and Rust agree on.
std::string filter_for(const std::vector<WantedTest>& tests);

// Holds what is of no use once the runner has ended.
fs::path scratch_of(const JobFolder& folder);
// The "NAME=value" that every process of this job has in its environment.
std::string mark_of(const JobFolder& folder);

class CommandSetting {
 public:
  CommandSetting(const Job& job, const JobFolder& folder, std::optional<SystemAccount> account);

  // Also empties the places where the last command left its results.
  // A build has no workload, and takes an empty one.
  Launch prepare(const std::string& command, const Build& build, const BuildFolder& place,
                 const Workload& workload, std::size_t cores) const;

  fs::path output_file() const { return scratch_ / "output/result.json"; }
  fs::path output_folder() const { return scratch_ / "outputs"; }
  // Whether the sandbox keeps commands from reading this file. The path leads through no link.
  bool hides(const fs::path& file) const { return sandbox_ && sandbox_->hides(file); }

 private:
  void reset_scratch(const std::vector<WantedTest>& tests) const;
  void confine(Launch& launch, const BuildFolder& place) const;

  fs::path scratch_;
  fs::path cache_;
  std::optional<SystemAccount> account_;
  mutable std::optional<JobSandbox> sandbox_;  // It remembers what its policies have in common.
  std::vector<std::string> withheld_;          // The variables of ours that commands do not get.
  Environment inherited_;
  Environment ours_;
  std::string shell_;
};

// The same without the shell, if the command is one program with plain arguments. Starting bash
// takes a millisecond or two, which `format: wall` would put down to the command.
std::optional<Launch> without_shell(Launch launch);

}  // namespace perfsheriff
