// Locks that all runners on a machine share, whoever started them. The kernel drops them when
// their holder dies.
//
// Builds may run beside builds, and measurements beside measurements on other cores, but never the
// one kind beside the other. Whoever waits holds a gate that stops later arrivals, so neither kind
// starves, and two jobs never each hold half of what they need.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "core/base/files.h"

namespace perfsheriff {

enum class Activity { Building, Measuring };

class MachineLocks {
 public:
  // Keeps the lock files in PERFSHERIFF_LOCK_DIR, or else in a world-writable directory.
  MachineLocks();
  explicit MachineLocks(fs::path folder);

  // Waits until no job is doing the other activity, and then until `claim` succeeds. `claim` must
  // take all the cores and GPUs that it needs with try_lock(), or none of them.
  [[nodiscard]] Descriptor enter(Activity activity, const std::function<bool()>& claim = {}) const;
  // Returns an empty descriptor if the lock is already held.
  [[nodiscard]] Descriptor try_lock(std::string_view name) const;

 private:
  Descriptor open(std::string_view name) const;
  Descriptor lock(std::string_view name, int mode) const;

  fs::path folder_;
};

}  // namespace perfsheriff
