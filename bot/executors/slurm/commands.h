// Talks to Slurm through its command-line programs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "core/model/job.h"
#include "core/process/process.h"

namespace perfsheriff::executors::slurm {

// Their arguments and their output. Nothing in this part does I/O.

// The longest that the job can take, given its own timeouts.
Duration max_job_duration(const Job& job);

// sbatch's options for the job's cores, GPUs, partition and time, followed by the testbed's own.
std::vector<std::string> resource_options(const Job& job, const SlurmConfig& config,
                                          Duration time_limit);

// Why sbatch did not accept a job.
enum class Rejection {
  Transient,
  TooManyJobs,  // It will be accepted once another of our jobs has ended.
  TooLongForPartition,
  TooLongForPolicy,  // For the limit of a QOS or of an association.
  Permanent,
};

Rejection parse_rejection(std::string_view error_text);

// One job, as squeue lists it.
struct ListedJob {
  // What the job's state and reason mean for us.
  enum class JobCondition {
    Alive,    // Running, or queued normally.
    Ended,    // Its script has finished.
    Lost,     // Killed or suspended. Even a complete result may hold runs that this spoiled.
    Blocked,  // Pending, but not because of other jobs.
    // No node is available. Slurm uses the same words for nodes that are down, and for nodes that
    // other jobs have claimed.
    NoNode,
    NoNodeAndSomeDown,    // The same, but Slurm names some nodes that are down. Others may be up.
    TooLongForPartition,  // Or it breaks another of the partition's limits.
    TooLongForPolicy,
    Refused,  // It would stay pending forever.
  };

  std::string state;
  std::string node;
  std::string reason;

  JobCondition condition() const;
  // For example, "NODE_FAIL on n1" or "PENDING (PartitionDown)".
  std::string text() const;
};

constexpr const char* kQueueFormat = "--format=%j|%T|%N|%r";
// Parses squeue's output into entries by job name. Other lines, such as warnings, are ignored.
std::map<std::string, ListedJob> read_queue(std::string_view listing);

constexpr const char* kPartitionsFormat = "--format=%P|%l";
// Parses sinfo's output: the shortest time limit of `partitions`, or of the default partition if
// that is empty.
std::optional<Duration> parse_time_limit(std::string_view partitions, std::string_view listing);

constexpr const char* kNodesFormat = "--format=%P|%T";
// Parses sinfo's output: whether `partitions` have a usable node. Unset if it lists none of them.
std::optional<bool> has_node_up(std::string_view partitions, std::string_view listing);

// Parses sacctmgr's "DefaultQOS|QOS" lines for a user's associations: the QOS of a job that names
// none. Empty if that depends on the association.
std::string parse_default_qos(std::string_view listing);

// The time limit to try after a policy has rejected `refused`. It is the longest shorter MaxWall in
// sacctmgr's `listing`, but at least half of `refused`. Repeated rejections thus converge on the
// policy's own limit, without our knowing which QOS applies. Unset if even a minute was too long.
std::optional<Duration> next_time_limit(Duration refused, std::string_view listing);

// Running them. They block for as long as the controller does not answer, so sbatch, squeue and
// scancel run in the background.

// Prepares a call of one of Slurm's programs. It removes our secrets, since sbatch passes its
// environment on to the job. Throws if the program is not installed.
process::Command make_command(std::vector<std::string> arguments);

// A command that runs in the background. It is killed after two minutes, but keeps running if the
// bot exits first.
class AsyncProcess {
 public:
  AsyncProcess(const process::Command& command, std::filesystem::path log, Time now);

  // Returns the result once the command has ended. `out` holds both stdout and stderr.
  std::optional<process::CommandResult> poll(Time now);

 private:
  std::filesystem::path log_;
  process::BackgroundProcess process_;
  Time deadline_;
};

// The result of one squeue call.
struct QueueSnapshot {
  std::int64_t number = 0;  // Counts from 1.
  std::map<std::string, ListedJob> entries;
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

}  // namespace perfsheriff::executors::slurm
