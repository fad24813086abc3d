#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff {

// One function, or one operator on one set of input shapes.
struct ProfileEntry {
  std::string name;
  std::string shapes;                 // Empty where the profiler gives none.
  std::optional<std::int64_t> calls;  // Unset for a sampling profiler.
  double self_seconds = 0;
};

// Where one run spent its time.
struct Profile {
  std::vector<ProfileEntry> entries;
  std::string failure;  // Why there are no entries.
};

}  // namespace perfsheriff
