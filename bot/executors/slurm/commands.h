// Runs Slurm's command-line programs. They block for as long as the controller does not answer, so
// sbatch, squeue and scancel run in the background.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/executors/slurm/protocol.h"
#include "core/process/process.h"

namespace perfsheriff::slurm {

// Prepares a call of one of Slurm's programs. It removes our secrets, since sbatch passes its
// environment on to the job. Throws if the program is not installed.
Command make_command(std::vector<std::string> arguments);

// A command that runs in the background. It is killed after two minutes, but keeps running if the
// bot exits first.
class AsyncProcess {
 public:
  AsyncProcess(const Command& command, std::filesystem::path log, Time now);

  // Returns the result once the command has ended. `out` holds both stdout and stderr.
  std::optional<CommandResult> poll(Time now);

 private:
  std::filesystem::path log_;
  BackgroundProcess process_;
  Time deadline_;
};

// The result of one squeue call.
struct QueueSnapshot {
  std::int64_t number = 0;  // Counts from 1.
  std::map<std::string, QueueEntry> entries;
  std::string failure;
};

// Polls squeue and runs scancel in the background. One squeue call serves all of a testbed's jobs.
class Queue {
 public:
  // The directory receives the commands' output.
  Queue(std::filesystem::path directory, const Clock& clock);

  // Returns the newest snapshot. Starts another squeue if the last one started more than `age` ago.
  const QueueSnapshot& poll(Duration age);
  // The number that the next snapshot to be requested will have.
  std::int64_t next_number() const { return asked_ + 1; }
  void cancel(const std::string& name);

 private:
  std::filesystem::path directory_;
  const Clock& clock_;
  QueueSnapshot newest_;
  std::int64_t asked_ = 0;
  Time asked_at_;
  std::optional<AsyncProcess> squeue_;
  std::map<std::string, AsyncProcess> scancels_;
};

// The remaining functions query sinfo, scontrol and sacctmgr, and may block for some seconds. If a
// program is missing or does not answer, the result is unset.
std::optional<Duration> partition_time_limit(const SlurmConfig& config);
// The MaxWall of the QOS that a job would get. Also unset if the partition has its own QOS, whose
// limits may take precedence.
std::optional<Duration> qos_time_limit(const SlurmConfig& config);

// The time limit to try after a TooLongForPartition or TooLongForPolicy rejection. Unset if a
// shorter limit would not help.
std::optional<Duration> shorter_time_limit(const SlurmConfig& config, Duration refused,
                                           Rejection rejection);

// Whether any node that the testbed may use is up, whether busy or idle.
std::optional<bool> any_node_is_up(const SlurmConfig& config);

}  // namespace perfsheriff::slurm
