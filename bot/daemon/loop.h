#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bot/config/config.h"
#include "bot/daemon/crew.h"
#include "bot/daemon/workers.h"
#include "core/base/files.h"

namespace perfsheriff {

// From now on SIGTERM, SIGINT and SIGHUP only make `stop_requested` true.
void catch_stop_signals();
bool stop_requested();
// How often a loop that waits should look at `stop_requested`.
constexpr Duration kStopCheck = 200ms;

// Held by the one process that runs the loop on a state folder: the daemon, or a subcommand.
std::optional<FileLock> try_lock_loop(const Config& config);

// The workers, wired to the real world and running until this is destroyed.
class Loop {
 public:
  Loop(const Config& config, const Scope& scope, FileLock lock);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  Crew& crew() { return *crew_; }

 private:
  int exit_status_;  // If a worker cannot be stopped.
  FileLock lock_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Tracker> tracker_;
  std::vector<std::unique_ptr<Executor>> executors_;
  std::optional<Crew> crew_;
};

}  // namespace perfsheriff
