// Builds the arguments for Slurm's programs, and parses their output. Nothing here does I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "core/model/job.h"

namespace perfsheriff::slurm {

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
struct QueueEntry {
  // What the job's state and reason mean for us.
  enum class Condition {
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

  Condition condition() const;
  // For example, "NODE_FAIL on n1" or "PENDING (PartitionDown)".
  std::string text() const;
};

constexpr const char* kQueueFormat = "--format=%j|%T|%N|%r";
// Parses squeue's output into entries by job name. Other lines, such as warnings, are ignored.
std::map<std::string, QueueEntry> read_queue(std::string_view listing);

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

}  // namespace perfsheriff::slurm
