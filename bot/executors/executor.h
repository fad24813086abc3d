// The Executor interface: how jobs reach a testbed's machine. It is implemented in local.h and
// remote.h. This header also has what the bot withholds from every runner.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "bot/config/config.h"
#include "core/model/job.h"
#include "core/model/job_result.h"
#include "core/process/process.h"

namespace perfsheriff::executors {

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

// Makes the executor that the testbed's `executor` key names. It contacts neither Slurm nor GitHub
// until it is used, so a testbed that is down does not keep the others from starting.
std::unique_ptr<Executor> make_executor(const Config& config, const TestbedConfig& testbed);

// Checks that the testbed's scheduler would accept a job, without starting one. Returns a line for
// the user, which is empty for a local testbed. Throws if the job would be rejected.
std::string probe_testbed(const Config& config, const TestbedConfig& testbed);

// Lists the bot's secrets and files that the runner's sandbox must protect from measured code.
BotAssets find_assets(const Config& config);

// Removes the bot's secrets from a runner's environment, in case its commands run without a
// sandbox.
process::Command without_secrets(process::Command command);

}  // namespace perfsheriff::executors
