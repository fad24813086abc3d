// The executors that run jobs on other machines, in slurm/slurm.cpp and actions.cpp. remote.cpp has
// what they share: tracking a job's attempts, and validating a result that comes from another
// machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "bot/config/config.h"
#include "bot/executors/executor.h"
#include "core/base/clock.h"
#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff::executors {

// A scheduler is polled at intervals of a twentieth of the youngest job's age.
constexpr double kPollIntervalShare = 0.05;
constexpr Duration kMinPollInterval = 250ms;

struct JobAttempt {
  std::string name;  // "perfsheriff-JOB-NUMBER"
  JobDirectory directory;
};

// The attempts of each job, kept as directories.
//
// A scheduler may run each attempt on a different machine, and a machine that was presumed lost may
// still be writing. So each attempt has its own directory and name, and no result mixes two of
// them. The directory is created before the attempt is submitted, and the scheduler is queried by
// name. So a daemon that is killed at any point finds its attempts again.
class JobAttempts {
 public:
  explicit JobAttempts(std::filesystem::path jobs_directory)
      : jobs_directory_(std::move(jobs_directory)) {}

  std::optional<JobAttempt> last(const std::string& job_id) const;
  // The last attempt, unless it was abandoned.
  std::optional<JobAttempt> current(const std::string& job_id) const;
  JobAttempt begin(const std::string& job_id) const;
  // Ignores anything that the attempt does from now on. If it has not started yet, it finds no job.
  static void abandon(const JobAttempt& attempt);
  // `name` comes from a scheduler's list, so it may be somebody else's and is not trusted.
  bool was_abandoned(std::string_view name) const;

 private:
  JobAttempt numbered(const std::string& job_id, int number) const;
  int count(const std::string& job_id) const;

  std::filesystem::path jobs_directory_;
};

constexpr std::uint64_t kLargestResult = 256 << 20;

// Returns the result in `file` if it is a complete answer to `job`, and otherwise a transient
// fault.
//
// A result from another machine is untrusted input, since measured code may have written it. Tasks
// use its numbers as indexes, and would mistake a missing run for a missing benchmark.
JobResult read_remote_result(const std::filesystem::path& file, const Job& job);

// A result that reports a fault of the machine, after which the job is retried.
JobResult transient_fault(std::string why);

// The Slurm executor, which runs each job as a batch job on one node. The nodes must see the state
// directory, the configuration's directory and the runner at the same paths as the bot does.

// Jobs keep running after the executor is destroyed.
std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              std::filesystem::path runner, const Clock& clock);

// probe_testbed() for Slurm. It submits `job` with `sbatch --test-only`.
std::string probe_slurm(const Job& job, const TestbedConfig& testbed);

// The GitHub Actions executor. It runs each job as one run of the workflow
// .github/workflows/perfsheriff-job.yml, and reads the result from that run's artifact.

// Returns the GitHub settings for the repository that holds the testbed's workflow. Throws bad
// input if the configuration names no repository.
GitHubConfig workflow_repository(const Config& config, const TestbedConfig& testbed);

// Jobs keep running after the executor is destroyed. `config` and `testbed` must outlive it.
std::unique_ptr<Executor> make_actions_executor(const Config& config, const TestbedConfig& testbed,
                                                Clock& clock);

// probe_testbed() for Actions. It checks that the workflow exists, and that `job` can be sent.
std::string probe_actions(const Config& config, const Job& job, const TestbedConfig& testbed);

}  // namespace perfsheriff::executors
