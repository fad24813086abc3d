#include "bot/daemon/crew.h"

#include "core/base/log.h"

namespace perfsheriff {
namespace {

// The store itself has failed, as on a full disk.
constexpr Duration kPauseAfterError = 5s;
// The longest step, the analysis of a large night, takes seconds.
constexpr Duration kStuckAfter = 2min;

}  // namespace

Crew::Crew(std::vector<Worker> workers) : workers_(std::move(workers)), at_work_(workers_.size()) {
  for (const Worker& worker : workers_) {
    threads_.emplace_back([this, &worker] { serve(worker, &worker == workers_.data()); });
  }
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

bool Crew::stop(Duration limit) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, limit, [&] { return at_work_ == 0; });
}

void Crew::serve(const Worker& worker, bool reports_health) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::uint64_t seen = news_;
    lock.unlock();
    Duration pause = kPauseAfterError;
    try {
      pause = worker();
      if (reports_health) last_good_turn_ = std::chrono::steady_clock::now();
    } catch (const std::exception& failure) {
      log::write(log::Level::Error, failure.what());
    }
    if (pause == 0s) wake();
    lock.lock();
    changed_.wait_for(lock, pause, [&] { return stopping_ || news_ != seen; });
  }
  --at_work_;
  changed_.notify_all();
}

}  // namespace perfsheriff
