#pragma once

#include <filesystem>
#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Runs each job as a batch job on one node. The nodes must see the state folder, the
// configuration's folder and the runner at the paths that we do. Its jobs outlive it.
std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              std::filesystem::path runner, const Clock& clock);

}  // namespace perfsheriff
