// The Slurm executor, which runs each job as a batch job on one node. The nodes must see the state
// directory, the configuration's directory and the runner at the same paths as the bot does.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Jobs keep running after the executor is destroyed.
std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              std::filesystem::path runner, const Clock& clock);

// probe_testbed() for Slurm. It submits `job` with `sbatch --test-only`.
std::string probe_slurm(const Job& job, const TestbedConfig& testbed);

}  // namespace perfsheriff
