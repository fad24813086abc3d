// Makes a job's builds, or finds them in the cache. A commit is checked out and built, and a
// published version is installed.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/model/job_result.h"
#include "core/process/supervise.h"
#include "runner/host/locks.h"
#include "runner/workspace/build_cache.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff::runner {

class Builder {
 public:
  Builder(const Job& job, JobDirectory directory, const CommandEnvironment& command_env,
          const MachineLocks& locks, std::optional<process::SystemAccount> account,
          Facts toolchain);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  // Makes or finds the job's build number `index`. A failed build is reported in the outcome. A
  // failed checkout or setup is the machine's fault, and throws. A successful build stays in the
  // cache for as long as this object exists.
  BuildOutcome provide(std::size_t index);
  const BuildDirectory& directory_for(const Build& build) const;
  // The keys of the finished builds in the cache.
  std::vector<std::string> kept_builds() const;
  // Deletes the job's builds that have a layout seed. A layout test makes dozens, and measures each
  // in one job only, so they would crowd others out of the cache. Returns whether it had any.
  bool discard_layout_builds();

 private:
  void make(const Build& build, LockedBuild& locked, BuildOutcome& outcome) const;
  void attempt(const Build& build, const LockedBuild& locked, BuildOutcome& outcome) const;
  std::optional<std::string> prepare_files(const Build& build, const LockedBuild& locked) const;
  void install(const Build& build, const BuildDirectory& build_dir, BuildOutcome& outcome) const;
  std::string query_commit(const Build& build, const BuildDirectory& build_dir) const;
  void run_setup(const Build& build) const;
  process::SupervisedResult run(const std::string& command, const Build& build,
                                const BuildDirectory& build_dir, const fs::path& log,
                                const Environment& more = {}) const;

  const Job& job_;
  JobDirectory directory_;
  const CommandEnvironment& command_env_;
  const MachineLocks& locks_;
  std::optional<process::SystemAccount> account_;
  std::string user_;
  Facts toolchain_;
  BuildCache cache_;
  std::map<std::string, LockedBuild> locked_;   // By key.
  std::map<std::string, BuildOutcome> failed_;  // By key, since a job may list one build twice.
};

}  // namespace perfsheriff::runner
