// Runs the main loop in a real process: its lock, its threads, configuration reloads, and the POSIX
// signals that stop or reload it. workers.h describes the loop's design.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "bot/config/config.h"
#include "bot/daemon/workers.h"
#include "core/base/clock.h"
#include "core/base/files.h"

namespace perfsheriff::daemon {

// Runs each worker on a thread of its own.
//
// The threads share one wake-up signal. When any worker has done some work, all of them look at the
// store again, because that work may have added to their queues.

class WorkerPool {
 public:
  // An exception that escaped from a worker. Workers normally store a failure and retry later, so
  // this mostly means that the store cannot be written.
  struct WorkerFailure {
    Time since;
    Stopwatch age;
    std::string text;
  };

  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() { stop(0s); }

  // Only the thread that owns the pool may call these three. Any earlier workers must have ended
  // before start().
  void start(std::vector<Worker> workers);
  // Asks the workers to end. Returns false if one is still blocked in a call after `limit`.
  bool stop(Duration limit);
  // Ends the workers at a moment when none is busy. If no such moment comes within `limit`, it
  // returns false and they all keep running.
  bool stop_when_idle(Duration limit);

  bool has_ended(std::size_t worker);
  void wake();
  // Returns once a worker has done some work since the last call, or after `limit`.
  void wait_for_activity(Duration limit);
  // Whether the first worker, which is the event worker, has recently returned without an error.
  bool is_healthy() const;
  // The failure of the first worker whose latest call failed.
  std::optional<WorkerFailure> failure();

 private:
  // One worker, and the state of its thread.
  struct Slot {
    Worker worker;
    std::optional<WorkerFailure> failure;
    bool ended = false;
  };

  void run_worker(Slot& slot);
  Duration call_worker(Slot& slot, std::unique_lock<std::mutex>& lock);
  bool all_have_ended() const;

  std::atomic<std::chrono::steady_clock::time_point> last_success_ =
      std::chrono::steady_clock::now();

  std::mutex mutex_;                 // Guards the members of this group.
  std::condition_variable changed_;  // Signals new activity, or a request to stop.
  std::condition_variable idle_;     // Signals that no worker is busy, or that one has ended.
  std::vector<Slot> slots_;
  std::uint64_t activity_count_ = 0;
  std::uint64_t activity_seen_ = 0;
  std::size_t busy_workers_ = 0;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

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
  bool reconfigure(const Config& config, store::Store& store);
  // Destroys the services of earlier configurations, once their jobs have ended.
  void release_retired(store::Store& store);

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

}  // namespace perfsheriff::daemon
