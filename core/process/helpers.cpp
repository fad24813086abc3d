#include "core/process/helpers.h"

#include <csignal>
#include <mutex>
#include <set>

namespace perfsheriff {
namespace {

struct RunningCommands {
  std::mutex mutex;
  std::set<int> pids;
};

RunningCommands& running_commands() {
  static RunningCommands instance;
  return instance;
}

}  // namespace

RunningCommand::RunningCommand(int pid) : pid_(pid) {
  const std::scoped_lock lock(running_commands().mutex);
  running_commands().pids.insert(pid);
}

RunningCommand::~RunningCommand() {
  const std::scoped_lock lock(running_commands().mutex);
  running_commands().pids.erase(pid_);
}

void terminate_running_commands() {
  const std::scoped_lock lock(running_commands().mutex);
  // SIGTERM rather than SIGKILL, so that git can remove its lock files.
  for (const int pid : running_commands().pids) ::kill(-pid, SIGTERM);
}

}  // namespace perfsheriff
