// Runs each worker on a thread of its own.
//
// The threads share one wake-up signal. When any worker has done some work, all of them look at the
// store again, because that work may have added to their queues.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "bot/daemon/workers.h"

namespace perfsheriff {

class WorkerPool {
 public:
  // An exception that escaped from a worker. Workers normally store a failure and retry later, so
  // this mostly means that the store cannot be written.
  struct Failure {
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
  std::optional<Failure> failure();

 private:
  // One worker, and the state of its thread.
  struct Slot {
    Worker worker;
    std::optional<Failure> failure;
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

}  // namespace perfsheriff
