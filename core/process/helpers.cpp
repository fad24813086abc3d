#include "core/process/helpers.h"

#include <csignal>
#include <mutex>
#include <set>

namespace perfsheriff {
namespace {

struct Helpers {
  std::mutex mutex;
  std::set<int> pids;
};

Helpers& helpers() {
  static Helpers instance;
  return instance;
}

}  // namespace

RunningHelper::RunningHelper(int pid) : pid_(pid) {
  const std::scoped_lock lock(helpers().mutex);
  helpers().pids.insert(pid);
}

RunningHelper::~RunningHelper() {
  const std::scoped_lock lock(helpers().mutex);
  helpers().pids.erase(pid_);
}

void end_running_helpers() {
  const std::scoped_lock lock(helpers().mutex);
  // Not SIGKILL, so that git removes its locks.
  for (const int pid : helpers().pids) ::kill(-pid, SIGTERM);
}

}  // namespace perfsheriff
