#include "bot/daemon/worker_pool.h"

#include <algorithm>

#include "core/base/log.h"

namespace perfsheriff {
namespace {

constexpr Duration kPauseAfterFailure = 2s;
// The longest step, the analysis of a large night, takes seconds.
constexpr Duration kStuckAfter = 2min;

}  // namespace

void Crew::start(std::vector<Worker> workers) {
  threads_.clear();
  const std::scoped_lock lock(mutex_);
  stopping_ = false;
  seats_.clear();
  for (Worker& worker : workers) seats_.push_back({std::move(worker)});
  for (Seat& seat : seats_) threads_.emplace_back([this, &seat] { serve(seat); });
}

bool Crew::stop(Duration limit) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  return rested_.wait_for(lock, limit, [&] { return all_have_ended(); });
}

bool Crew::stop_when_idle(Duration limit) {
  std::unique_lock lock(mutex_);
  if (!rested_.wait_for(lock, limit, [&] { return in_a_turn_ == 0; })) return false;
  stopping_ = true;
  changed_.notify_all();
  rested_.wait(lock, [&] { return all_have_ended(); });
  return true;
}

bool Crew::has_ended(std::size_t worker) {
  const std::scoped_lock lock(mutex_);
  return seats_.at(worker).ended;
}

void Crew::wake() {
  const std::scoped_lock lock(mutex_);
  ++news_;
  changed_.notify_all();
}

void Crew::wait_for_news(Duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return news_ != news_seen_; });
  news_seen_ = news_;
}

bool Crew::is_healthy() const {
  return std::chrono::steady_clock::now() - last_good_turn_.load() < kStuckAfter;
}

std::optional<Crew::Failure> Crew::failure() {
  const std::scoped_lock lock(mutex_);
  for (const Seat& seat : seats_) {
    if (seat.failure) return seat.failure;
  }
  return std::nullopt;
}

bool Crew::all_have_ended() const { return std::ranges::all_of(seats_, &Seat::ended); }

void Crew::serve(Seat& seat) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::uint64_t seen = news_;
    const Duration pause = take_turn(seat, lock);
    if (pause == 0s) {
      ++news_;
      changed_.notify_all();
    }
    changed_.wait_for(lock, pause, [&] { return stopping_ || news_ != seen; });
  }
  seat.ended = true;
  rested_.notify_all();
}

Duration Crew::take_turn(Seat& seat, std::unique_lock<std::mutex>& lock) {
  Duration pause = kPauseAfterFailure;
  std::optional<Failure> failure = seat.failure;
  ++in_a_turn_;
  lock.unlock();
  try {
    pause = seat.worker();
    failure.reset();
    if (&seat == seats_.data()) last_good_turn_ = std::chrono::steady_clock::now();
  } catch (const std::exception& error) {
    if (!failure) failure = {.since = system_clock().now()};
    // Only once, since the log may lie on the disk that is full.
    if (failure->text != error.what()) log::write(log::Level::Error, failure->text = error.what());
  }
  lock.lock();
  seat.failure = std::move(failure);
  if (--in_a_turn_ == 0) rested_.notify_all();
  return pause;
}

}  // namespace perfsheriff
