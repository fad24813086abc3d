#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// How to reach the repository that holds the testbed's workflow. Throws bad input if none is named.
GitHubConfig home_of_workflow(const Config& config, const TestbedConfig& testbed);

// Runs each job as one run of .github/workflows/perfsheriff-job.yml. Its jobs outlive it. The
// configuration and the testbed must outlive it too.
std::unique_ptr<Executor> make_actions_executor(const Config& config, const TestbedConfig& testbed,
                                                Clock& clock);

}  // namespace perfsheriff
