// Runs the main loop in a real process: its lock, its threads, configuration reloads, and the POSIX
// signals that stop or reload it. workers.h describes the loop's design.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bot/config/config.h"
#include "bot/daemon/worker_pool.h"
#include "bot/daemon/workers.h"
#include "core/base/clock.h"
#include "core/base/files.h"

namespace perfsheriff {

// Only one process may run the loop on a state directory: the daemon, or else a subcommand. Returns
// nothing if another process holds that lock.
std::optional<FileLock> try_lock_loop(const Config& config);

// Connects the workers to the real source, tracker and executors, and runs them until it is
// destroyed. If a worker is still blocked after five seconds, the destructor ends the process.
class Loop {
 public:
  Loop(const Config& config, const LoopScope& scope, FileLock lock);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  WorkerPool& pool() { return pool_; }
  // Throws if a worker has been failing for some seconds. A caller that waits for work to finish
  // would otherwise wait for ever.
  void throw_if_stuck();

  // Switches to another configuration, and leaves running jobs on their machines. Returns false if
  // a worker is in a slow call; the caller should then try again. If it throws, the old
  // configuration stays in force.
  bool reconfigure(const Config& config, Store& store);
  // Destroys the services of earlier configurations, once their jobs have ended.
  void release_retired(Store& store);

 private:
  struct OwnedServices;

  LoopScope scope_;
  FileLock lock_;
  std::unique_ptr<OwnedServices> services_;
  // The services of earlier configurations. Destroying their executors would stop jobs that are
  // still running.
  std::vector<std::unique_ptr<OwnedServices>> retired_;
  WorkerPool pool_;
};

// After this call, SIGTERM, SIGINT and SIGHUP only make stop_requested() return true.
void catch_stop_signals();
bool stop_requested();
// Sleeps until a signal arrives, or for `limit`. Call it on the main thread, which is where Linux
// delivers signals.
void sleep_until_signal(Duration limit);
// How often code that waits should check stop_requested().
constexpr Duration kStopCheckInterval = 200ms;

// After this call, SIGHUP requests a reload instead of a stop.
void catch_reload_signal();
// Returns whether a reload was requested since the last call.
bool take_reload_request();

}  // namespace perfsheriff
