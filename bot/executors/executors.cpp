#include "bot/executors/executors.h"

#include "bot/executors/actions.h"
#include "bot/executors/local.h"
#include "bot/executors/slurm.h"
#include "core/base/files.h"

namespace perfsheriff {

std::unique_ptr<Executor> make_executor(const Config& config, const TestbedConfig& testbed) {
  const fs::path runner = program_folder() / "perfsheriff-runner";
  switch (testbed.executor) {
    case ExecutorKind::Slurm:
      return make_slurm_executor(config, testbed, runner, system_clock());
    case ExecutorKind::Actions:
      return make_actions_executor(config, testbed, system_clock());
    case ExecutorKind::Local:
      break;
  }
  return std::make_unique<LocalExecutor>(runner, config.state_dir / "jobs");
}

}  // namespace perfsheriff
