#pragma once

#include <optional>
#include <string>

#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff {

// How jobs reach a testbed's machine. No call waits for a job. One thread makes all calls.
class Executor {
 public:
  virtual ~Executor() = default;

  // Idempotent by the job's id: a job that is running or done is left alone, and one that was
  // interrupted or met a fault is started again.
  virtual void submit(const Job& job) = 0;
  // The result, once there is one. A runner that was lost gives a result with a fault.
  virtual std::optional<JobResult> poll(const std::string& job_id) = 0;
  // Also takes a job that an earlier process submitted, or one that has ended.
  virtual void cancel(const std::string& job_id) = 0;

  // Takes up a job that an earlier process left with a scheduler. If false, it is to be submitted.
  virtual bool adopt(const std::string& /*job_id*/) { return false; }
  // Why a scheduler has not started a job that was just polled. Empty if it has, or does not say.
  virtual std::string wait_of(const std::string& /*job_id*/) const { return {}; }
  // Whether its machines read what the bot has fetched. If not, they fetch for themselves.
  virtual bool shares_our_files() const { return true; }
};

}  // namespace perfsheriff
