// The GitHub Actions executor. It runs each job as one run of the workflow
// .github/workflows/perfsheriff-job.yml, and reads the result from that run's artifact.
#pragma once

#include <memory>
#include <string>

#include "bot/config/config.h"
#include "bot/executors/executor.h"

namespace perfsheriff {

// Returns the GitHub settings for the repository that holds the testbed's workflow. Throws bad
// input if the configuration names no repository.
GitHubConfig workflow_repository(const Config& config, const TestbedConfig& testbed);

// Jobs keep running after the executor is destroyed. `config` and `testbed` must outlive it.
std::unique_ptr<Executor> make_actions_executor(const Config& config, const TestbedConfig& testbed,
                                                Clock& clock);

// probe_testbed() for Actions. It checks that the workflow exists, and that `job` can be sent.
std::string probe_actions(const Config& config, const Job& job, const TestbedConfig& testbed);

}  // namespace perfsheriff
