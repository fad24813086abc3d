// Limits on the dashboard and the API. The daemon may share its machine with the benchmarks, so a
// crawler must not get more than a little of it. Webhooks and /healthz pass by both.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "core/base/clock.h"

namespace perfsheriff::web {

// Each address may send `kBurst` requests at once, and `kPerSecond` from then on.
class RateLimit {
 public:
  static constexpr double kBurst = 600;
  static constexpr double kPerSecond = 20;

  // `now` is from any steady clock.
  bool allows(const std::string& client, Duration now);

 private:
  std::mutex mutex_;                          // Guards the map.
  std::map<std::string, Duration> paid_off_;  // When each client's past requests no longer count.
};

// Lets a few requests work at a time, and a few more wait for their turn.
class Turnstile {
 public:
  static constexpr std::size_t kAtWork = 4;
  static constexpr std::size_t kWaiting = 100;

  // False, at once and with nothing done, if too many are waiting.
  bool pass(const std::function<void()>& work);

 private:
  std::mutex mutex_;  // Guards this group.
  std::condition_variable turn_;
  std::size_t inside_ = 0;  // At work or waiting.
  std::size_t at_work_ = 0;
};

}  // namespace perfsheriff::web
