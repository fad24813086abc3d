#pragma once

#include <algorithm>
#include <span>

#include "bot/domain/task.h"

namespace perfsheriff {

// Whether a profile task on these benches has anything to run.
inline bool can_profile(std::span<const Bench> benches) {
  return std::ranges::any_of(benches,
                             [](const Bench& bench) { return !bench.workload.profile.empty(); });
}

}  // namespace perfsheriff
