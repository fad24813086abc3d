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
  // In PERFSHERIFF_LOCK_DIR, else in a folder that every user may write.
  MachineLocks();
  explicit MachineLocks(fs::path folder);

  // Waits for the other activity to end, and then until `claim` succeeds. `claim` takes cores and
  // GPUs with `try_lock`, all that it needs or none.
  [[nodiscard]] Descriptor enter(Activity activity, const std::function<bool()>& claim = {}) const;
  // False if it is held.
  [[nodiscard]] Descriptor try_lock(std::string_view name) const;

 private:
  Descriptor open(std::string_view name) const;
  Descriptor lock(std::string_view name, int mode) const;

  fs::path folder_;
};

}  // namespace perfsheriff
