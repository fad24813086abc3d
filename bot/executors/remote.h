// What the Slurm and Actions executors share: tracking a job's attempts, and validating a result
// that comes from another machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/clock.h"
#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff {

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

}  // namespace perfsheriff
