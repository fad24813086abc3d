#pragma once

#include <optional>
#include <string>

#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff {

// How jobs reach a testbed's machine. No call waits for a job.
class Executor {
 public:
  virtual ~Executor() = default;

  // Idempotent by the job's id: a job that is running or done is left alone, and one that was
  // interrupted or met a fault goes on where it stopped.
  virtual void submit(const Job& job) = 0;
  // The result, once there is one. A runner that was lost gives a result with a fault.
  virtual std::optional<JobResult> poll(const std::string& job_id) = 0;
  virtual void cancel(const std::string& job_id) = 0;
};

}  // namespace perfsheriff
