#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Makes the executor that the testbed's `executor` key names. It contacts neither Slurm nor GitHub
// until it is used, so a testbed that is down does not keep the others from starting.
std::unique_ptr<Executor> make_executor(const Config& config, const TestbedConfig& testbed);

}  // namespace perfsheriff
