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

// Whether sbatch would say the same however often it were asked.
bool is_lasting_refusal(std::string_view complaint);

struct QueueEntry {
  enum class Standing {
    Alive,
    Ended,    // Its script came to its end.
    Lost,     // Killed or frozen, so even a result may hold runs that the commit did not spoil.
    Starved,  // It waits, and not behind other jobs.
    TooLong,  // It does not fit its partition, most likely by its time limit.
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

}  // namespace perfsheriff::slurm
