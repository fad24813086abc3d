#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// The one that the testbed's `executor` names. It touches neither Slurm nor GitHub until it is
// used, so a testbed that is down does not keep the others from starting.
std::unique_ptr<Executor> make_executor(const Config& config, const TestbedConfig& testbed);

}  // namespace perfsheriff
