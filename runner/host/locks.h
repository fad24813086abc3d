// File locks shared by all runners on a machine, whichever user started them. The kernel releases a
// lock when its holder dies.
//
// Builds may run alongside builds, and measurements alongside measurements on other cores, but a
// build never runs alongside a measurement. A waiting job holds a gate lock that blocks later
// arrivals. So neither activity starves, and two jobs cannot deadlock by each holding half of the
// cores that they need.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "core/base/files.h"

namespace perfsheriff::runner {

enum class MachineUse { Building, Measuring };

class MachineLocks {
 public:
  // Keeps the lock files in PERFSHERIFF_LOCK_DIR, or else in a world-writable directory.
  MachineLocks();
  explicit MachineLocks(fs::path directory);

  // Waits until no job is doing the other activity, and then until `claim` succeeds. `claim` must
  // take all the cores and GPUs that it needs with try_lock(), or none of them.
  [[nodiscard]] FileDescriptor enter(MachineUse activity,
                                     const std::function<bool()>& claim = {}) const;
  // Returns an empty descriptor if the lock is already held.
  [[nodiscard]] FileDescriptor try_lock(std::string_view name) const;

 private:
  FileDescriptor open(std::string_view name) const;
  FileDescriptor lock(std::string_view name, int mode) const;

  fs::path directory_;
};

}  // namespace perfsheriff::runner
