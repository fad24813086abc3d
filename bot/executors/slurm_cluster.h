// What sinfo and sacctmgr say of a testbed's cluster. Each call may block for some seconds, and
// takes a program that is missing or silent as one that does not know.
#pragma once

#include <optional>

#include "bot/executors/slurm_terms.h"

namespace perfsheriff::slurm {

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
