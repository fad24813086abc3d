#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Runs each job as one run of .github/workflows/perfsheriff-job.yml. Its jobs outlive it. The
// configuration and the testbed must outlive it too.
std::unique_ptr<Executor> make_actions_executor(const Config& config, const TestbedConfig& testbed,
                                                Clock& clock);

}  // namespace perfsheriff
