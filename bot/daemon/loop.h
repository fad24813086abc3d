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

// Held by the one process that runs the loop on a state folder: the daemon, or a subcommand.
std::optional<FileLock> try_lock_loop(const Config& config);

// The workers, wired to the real world and running until this is destroyed.
class Loop {
 public:
  Loop(const Config& config, const Scope& scope, FileLock lock);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  Crew& crew() { return crew_; }
  // For a caller who waits for an end, which will not come while the workers cannot work.
  void throw_if_stuck();

  // Goes on with another configuration, and leaves running jobs on their machines. False if a
  // worker is in a slow call, so that this must be asked again. If it throws, the old one stays.
  bool reconfigure(const Config& config, Store& store);
  // Lets go of what earlier configurations have left behind, once their jobs have ended.
  void tidy_up(Store& store);

 private:
  struct Wiring;

  Scope scope_;
  FileLock lock_;
  std::unique_ptr<Wiring> wiring_;
  // Their executors would stop their runners if they were destroyed.
  std::vector<std::unique_ptr<Wiring>> retired_;
  Crew crew_;
};

// From now on SIGTERM, SIGINT and SIGHUP only make `stop_requested` true.
void catch_stop_signals();
bool stop_requested();
// For the main thread, which is the one that Linux gives a signal to: that ends the sleep.
void sleep_until_signal(Duration limit);
// How often a loop that waits should look at `stop_requested`.
constexpr Duration kStopCheck = 200ms;

// From now on SIGHUP asks for a reload instead.
void catch_reload_signal();
// True once for any number of signals since the last call.
bool take_reload_request();

}  // namespace perfsheriff
