#pragma once

#include <optional>
#include <string>

#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff {

// No call waits for a job to finish. All calls come from one thread.
class Executor {
 public:
  virtual ~Executor() = default;

  // Idempotent for a job's id. A job that is running or done is left alone, and one that was
  // interrupted or ended in a fault is started again.
  virtual void submit(const Job& job) = 0;
  // Returns the result once there is one. If the runner was lost, the result has a fault.
  virtual std::optional<JobResult> poll(const std::string& job_id) = 0;
  // Also accepts a job that an earlier process submitted, or one that has ended.
  virtual void cancel(const std::string& job_id) = 0;

  // Resumes tracking a job that an earlier process submitted to a scheduler. If this returns false,
  // the caller must submit the job.
  virtual bool adopt(const std::string& /*job_id*/) { return false; }
  // Why the scheduler has not started a job, as of the last poll(). Empty if it has started, or if
  // the scheduler gives no reason.
  virtual std::string wait_reason(const std::string& /*job_id*/) const { return {}; }
  // Whether the testbed's machines can read what the bot has fetched. If not, they fetch it
  // themselves.
  virtual bool shares_file_system() const { return true; }
};

}  // namespace perfsheriff
