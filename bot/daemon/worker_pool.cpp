#include "bot/daemon/worker_pool.h"

#include <algorithm>

#include "core/base/log.h"

namespace perfsheriff {
namespace {

constexpr Duration kPauseAfterFailure = 2s;
// The slowest event, the analysis of a large nightly, takes only seconds.
constexpr Duration kStuckAfter = 2min;

}  // namespace

void WorkerPool::start(std::vector<Worker> workers) {
  threads_.clear();
  const std::scoped_lock lock(mutex_);
  stopping_ = false;
  slots_.clear();
  for (Worker& worker : workers) slots_.push_back({std::move(worker)});
  for (Slot& slot : slots_) threads_.emplace_back([this, &slot] { run_worker(slot); });
}

bool WorkerPool::stop(Duration limit) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  return idle_.wait_for(lock, limit, [&] { return all_have_ended(); });
}

bool WorkerPool::stop_when_idle(Duration limit) {
  std::unique_lock lock(mutex_);
  if (!idle_.wait_for(lock, limit, [&] { return busy_workers_ == 0; })) return false;
  stopping_ = true;
  changed_.notify_all();
  idle_.wait(lock, [&] { return all_have_ended(); });
  return true;
}

bool WorkerPool::has_ended(std::size_t worker) {
  const std::scoped_lock lock(mutex_);
  return slots_.at(worker).ended;
}

void WorkerPool::wake() {
  const std::scoped_lock lock(mutex_);
  ++activity_count_;
  changed_.notify_all();
}

void WorkerPool::wait_for_activity(Duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return activity_count_ != activity_seen_; });
  activity_seen_ = activity_count_;
}

bool WorkerPool::is_healthy() const {
  return std::chrono::steady_clock::now() - last_success_.load() < kStuckAfter;
}

std::optional<WorkerPool::Failure> WorkerPool::failure() {
  const std::scoped_lock lock(mutex_);
  for (const Slot& slot : slots_) {
    if (slot.failure) return slot.failure;
  }
  return std::nullopt;
}

bool WorkerPool::all_have_ended() const { return std::ranges::all_of(slots_, &Slot::ended); }

void WorkerPool::run_worker(Slot& slot) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::uint64_t seen = activity_count_;
    const Duration pause = call_worker(slot, lock);
    if (pause == 0s) {
      ++activity_count_;
      changed_.notify_all();
    }
    changed_.wait_for(lock, pause, [&] { return stopping_ || activity_count_ != seen; });
  }
  slot.ended = true;
  idle_.notify_all();
}

Duration WorkerPool::call_worker(Slot& slot, std::unique_lock<std::mutex>& lock) {
  Duration pause = kPauseAfterFailure;
  std::optional<Failure> failure = slot.failure;
  ++busy_workers_;
  lock.unlock();
  try {
    pause = slot.worker();
    failure.reset();
    if (&slot == slots_.data()) last_success_ = std::chrono::steady_clock::now();
  } catch (const std::exception& error) {
    if (!failure) failure = {.since = system_clock().now()};
    // A repeated error is logged only once, because the log may be on the disk that is full.
    if (failure->text != error.what()) log::write(log::Level::Error, failure->text = error.what());
  }
  lock.lock();
  slot.failure = std::move(failure);
  if (--busy_workers_ == 0) idle_.notify_all();
  return pause;
}

}  // namespace perfsheriff
