#pragma once

#include <filesystem>
#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Jobs keep running after the executor is destroyed.
std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              std::filesystem::path runner, const Clock& clock);

}  // namespace perfsheriff
