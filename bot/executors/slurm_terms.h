// What we say to Slurm, and what its answers mean. No I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "core/model/job.h"

namespace perfsheriff::slurm {

// The longest that the job's own timeouts let it take.
Duration longest_time_of(const Job& job);

// sbatch's options for the job's cores, GPUs, partition and time, and then the testbed's own.
std::vector<std::string> resources_for(const Job& job, const SlurmConfig& config,
                                       Duration time_limit);

// Why sbatch did not take a job.
enum class Refusal {
  Passing,
  TooManyJobs,  // It will take this one once another has ended.
  TooLongForPartition,
  TooLongForPolicy,  // That of a QOS or of an association.
  Lasting,
};

Refusal read_refusal(std::string_view complaint);

struct QueueEntry {
  enum class Standing {
    Alive,
    Ended,    // Its script came to its end.
    Lost,     // Killed or frozen, so even a result may hold runs that the commit did not spoil.
    Starved,  // It waits, and not behind other jobs.
    // Slurm has the same words for nodes that are down and for those that other jobs have claimed.
    NoNode,
    NoNodeAndSomeDown,    // It also names nodes that are down, though perhaps not the only ones.
    TooLongForPartition,  // Or it does not fit in some other way.
    TooLongForPolicy,
    Refused,  // It would wait for ever.
  };

  std::string state;
  std::string node;
  std::string reason;

  Standing standing() const;
  // "NODE_FAIL on n1", "PENDING (PartitionDown)"
  std::string text() const;
};

constexpr const char* kQueueFormat = "--format=%j|%T|%N|%r";
// By the jobs' names. Other lines, such as warnings, are passed over.
std::map<std::string, QueueEntry> read_queue(std::string_view listing);

constexpr const char* kPartitionsFormat = "--format=%P|%l";
// From sinfo: the least time limit of these partitions, or else of the default one.
std::optional<Duration> time_limit_of(std::string_view partitions, std::string_view listing);

constexpr const char* kNodesFormat = "--format=%P|%T";
// From sinfo: whether those partitions have a node that runs jobs. Unset if it lists none of them.
std::optional<bool> has_node_up(std::string_view partitions, std::string_view listing);

// From sacctmgr's "DefaultQOS|QOS" of a user's associations: the QOS of a job that names none.
// Empty if that depends on the association.
std::string default_qos_of(std::string_view listing);

// The limit to try after a policy has refused `refused`: the longest of the MaxWall values in
// sacctmgr's `listing` that is shorter, and at least half. So repeated refusals end at the policy's
// own limit, with no need to know which QOS applies. Unset once a minute was too long.
std::optional<Duration> next_time_limit(Duration refused, std::string_view listing);

}  // namespace perfsheriff::slurm
