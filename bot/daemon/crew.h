#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "bot/daemon/workers.h"

namespace perfsheriff {

// Runs each worker on a thread of its own. They share one wake-up: when any has done something,
// all look at the store again.
class Crew {
 public:
  explicit Crew(std::vector<Worker> workers);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop(0s); }

  void wake();
  // Returns when a worker has done something since the last call, or after `limit`.
  void wait_for_news(Duration limit);
  // Whether the first worker, which takes the steps, has lately ended a turn without an error.
  bool is_healthy() const;
  // Asks the workers to end. False if one is still in a call to the outside world after `limit`.
  bool stop(Duration limit);

 private:
  void serve(const Worker& worker, bool reports_health);

  std::vector<Worker> workers_;
  std::atomic<std::chrono::steady_clock::time_point> last_good_turn_ =
      std::chrono::steady_clock::now();

  std::mutex mutex_;  // Guards this group.
  std::condition_variable changed_;
  std::uint64_t news_ = 0;
  std::uint64_t news_seen_ = 0;
  std::size_t at_work_ = 0;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace perfsheriff
