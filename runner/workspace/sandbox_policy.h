// Decides which paths a job's commands may read and write. docs/security.md is the contract, and
// core/process/sandbox.h enforces it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/job.h"
#include "core/model/job_folder.h"
#include "core/process/launch.h"
#include "core/process/sandbox.h"

namespace perfsheriff {

// The directories of one command.
struct CommandPaths {
  std::vector<std::filesystem::path> readable;
  std::vector<std::filesystem::path> writable;
};

class JobSandbox {
 public:
  // Nothing if the testbed has turned it off. Also nothing, with a warning, if the machine has no
  // sandbox and the bot has no secret. Throws if it has one.
  static std::optional<JobSandbox> create(const Job& job, const JobFolder& folder,
                                          const std::optional<SystemAccount>& account);

  // Where the usual place for temporary files or caches cannot be written, this also points the
  // command's variables to one that can.
  sandbox::Policy policy_for(const CommandPaths& paths, Environment& variables);

  // Whether a command must not learn what this file holds. The path leads through no link.
  bool hides(const std::filesystem::path& file) const;

 private:
  JobSandbox(const Job& job, JobFolder folder, std::optional<SystemAccount> account,
             sandbox::Support support);

  void redirect_caches(sandbox::Policy& policy, Environment& variables) const;

  const Job& job_;
  JobFolder folder_;
  std::optional<SystemAccount> account_;
  // What all commands have in common. It takes some hundred look-ups, so short runs share it.
  sandbox::Policy common_;
  std::string common_variables_;  // Those that it was made for.
  Stopwatch common_age_;
};

// What to add to a command's failure if its output suggests that the sandbox is why, or nothing.
std::string sandbox_hint(const sandbox::Policy& policy, std::string_view output);

}  // namespace perfsheriff
