// What sinfo and sacctmgr say of a testbed's cluster. Each call may block for some seconds, and
// takes a program that is missing or silent as one that does not know.
#pragma once

#include <optional>

#include "bot/executors/slurm_terms.h"

namespace perfsheriff::slurm {

std::optional<Duration> partition_time_limit(const SlurmConfig& config);
// The MaxWall of the QOS that a job would get. Unset also if the partition has a QOS of its own,
// whose limits may come first.
std::optional<Duration> qos_time_limit(const SlurmConfig& config);

// The time limit to ask for next, after one of the two refusals for length. Unset if a shorter one
// would not help.
std::optional<Duration> shorter_time_limit(const SlurmConfig& config, Duration refused,
                                           Refusal refusal);

// Whether any node that the testbed may use is up, be it busy or not.
std::optional<bool> any_node_is_up(const SlurmConfig& config);

}  // namespace perfsheriff::slurm
