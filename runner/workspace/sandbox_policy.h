// Decides which paths a job's commands may read and write. docs/security.md specifies the policy,
// and core/process/sandbox.h enforces it.
//
// Measured code is not trusted. By default it may read the machine, and write only to its own
// build, temporary directories and package caches. Credentials, service sockets and the bot's state
// are hidden. The policy lists what to hide, and not what to allow, because a build may need any
// tool that is installed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/job.h"
#include "core/process/sandbox.h"
#include "core/process/supervise.h"

namespace perfsheriff::runner {

// The paths that one command needs, beyond the common policy.
struct CommandPaths {
  std::vector<std::filesystem::path> readable;
  std::vector<std::filesystem::path> writable;
};

class JobSandbox {
 public:
  // Returns nothing if the testbed disables the sandbox. If the machine has no sandbox, it throws
  // if the bot holds a secret, and otherwise warns and returns nothing.
  static std::optional<JobSandbox> create(const Job& job, const JobDirectory& directory,
                                          const std::optional<process::SystemAccount>& account);

  // Returns the policy for one command. If the usual temporary or cache directory is not writable,
  // it also points `variables` to one that is.
  sandbox::Policy policy_for(const CommandPaths& paths, Environment& variables);

  // Whether commands must not learn this file's contents. The path must contain no symlink.
  bool hides(const std::filesystem::path& file) const;

 private:
  JobSandbox(const Job& job, JobDirectory directory, std::optional<process::SystemAccount> account,
             sandbox::Support support);

  void redirect_caches(sandbox::Policy& policy, Environment& variables) const;

  const Job& job_;
  JobDirectory directory_;
  std::optional<process::SystemAccount> account_;
  // The policy that all commands share. Building it takes some hundred path lookups, so it is
  // cached between short runs.
  sandbox::Policy common_;
  std::string common_variables_;  // The values of the variables that it was built for.
  Stopwatch common_age_;
};

}  // namespace perfsheriff::runner
