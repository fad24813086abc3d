#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Returns the GitHub settings for the repository that holds the testbed's workflow. Throws bad
// input if the configuration names no repository.
GitHubConfig workflow_repository(const Config& config, const TestbedConfig& testbed);

// Jobs keep running after the executor is destroyed. `config` and `testbed` must outlive it.
std::unique_ptr<Executor> make_actions_executor(const Config& config, const TestbedConfig& testbed,
                                                Clock& clock);

}  // namespace perfsheriff
