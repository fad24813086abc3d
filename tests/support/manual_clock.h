#pragma once

#include <atomic>

#include "core/base/clock.h"

namespace perfsheriff {

// Stands still until somebody sleeps on it.
class ManualClock final : public Clock {
 public:
  Time now() const override { return Time(Duration(seconds_.load())); }
  void sleep(Duration duration) override { seconds_ += duration.count(); }

 private:
  std::atomic<double> seconds_ = 1'700'006'400;  // 2023-11-15T00:00:00Z
};

}  // namespace perfsheriff
