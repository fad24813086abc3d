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

// Runs each worker on a thread of its own. They share one wake-up: when any has done something,
// all look at the store again.
class Crew {
 public:
  // A worker could not even put its work off, mostly because the store cannot be written.
  struct Failure {
    Time since;
    Stopwatch age;
    std::string text;
  };

  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop(0s); }

  // These three are for the owner's thread. Any earlier workers must have ended before a start.
  void start(std::vector<Worker> workers);
  // Asks the workers to end. False if one is still in a call to the outside world after `limit`.
  bool stop(Duration limit);
  // Ends them at a moment when none is in a turn. If none comes within `limit`, they all go on.
  bool stop_when_idle(Duration limit);

  bool has_ended(std::size_t worker);
  void wake();
  // Returns when a worker has done something since the last call, or after `limit`.
  void wait_for_news(Duration limit);
  // Whether the first worker, which takes the steps, has lately ended a turn without an error.
  bool is_healthy() const;
  // That of the first worker whose last turn failed.
  std::optional<Failure> failure();

 private:
  struct Seat {
    Worker worker;
    std::optional<Failure> failure;
    bool ended = false;
  };

  void serve(Seat& seat);
  Duration take_turn(Seat& seat, std::unique_lock<std::mutex>& lock);
  bool all_have_ended() const;

  std::atomic<std::chrono::steady_clock::time_point> last_good_turn_ =
      std::chrono::steady_clock::now();

  std::mutex mutex_;  // Guards this group.
  std::condition_variable changed_;
  std::condition_variable rested_;
  std::vector<Seat> seats_;
  std::uint64_t news_ = 0;
  std::uint64_t news_seen_ = 0;
  std::size_t in_a_turn_ = 0;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace perfsheriff
