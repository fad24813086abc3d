#include "bot/web/throttle.h"

#include <algorithm>

namespace perfsheriff::web {

bool RateLimit::allows(const std::string& client, Duration now) {
  constexpr Duration kCost(1 / kPerSecond);
  constexpr std::size_t kMostClients = 10'000;
  const std::scoped_lock lock(mutex_);
  if (paid_off_.size() >= kMostClients) {
    std::erase_if(paid_off_, [&](const auto& entry) { return entry.second <= now; });
    if (paid_off_.size() >= kMostClients / 2) paid_off_.clear();
  }
  Duration& paid_off = paid_off_[client];
  const Duration debt = std::max<Duration>(paid_off - now, 0s);
  if (debt > (kBurst - 0.5) * kCost) return false;
  paid_off = now + debt + kCost;
  return true;
}

bool Turnstile::pass(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  if (inside_ == kAtWork + kWaiting) return false;
  ++inside_;
  turn_.wait(lock, [&] { return at_work_ < kAtWork; });
  ++at_work_;
  lock.unlock();
  const auto leave = [&] {
    lock.lock();
    --inside_;
    --at_work_;
    turn_.notify_one();
  };
  try {
    work();
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return true;
}

}  // namespace perfsheriff::web
