// The store's times are times of day, which survive a restart. So when the clock is set, they are
// moved along with it: a jump ahead is not days of silence, and after a jump back no retry or timer
// waits for the old time to come round.
#pragma once

#include <functional>
#include <optional>

#include "bot/store/store.h"

namespace perfsheriff {

class ClockWatch {
 public:
  explicit ClockWatch(std::function<Duration()> uptime) : uptime_(std::move(uptime)) {}

  // To be called before each step.
  void look(Store& store, Time now);

 private:
  std::function<Duration()> uptime_;
  std::optional<Time> boot_;  // When the uptime was zero, by the clock as it last stood.
};

}  // namespace perfsheriff
