#include "bot/executors/executors.h"

#include "bot/executors/local.h"
#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff {

std::unique_ptr<Executor> make_executor(const Config& config, const TestbedConfig& testbed) {
  if (testbed.executor != ExecutorKind::Local) {
    throw bad_input("testbed {}: this version lacks the executor '{}'", testbed.name,
                    name_of(testbed.executor));
  }
  return std::make_unique<LocalExecutor>(program_folder() / "perfsheriff-runner",
                                         config.state_dir / "jobs");
}

}  // namespace perfsheriff
