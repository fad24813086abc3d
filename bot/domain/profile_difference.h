#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job.h"

namespace perfsheriff {

// One function or operator on two builds. Times are self times, in seconds.
struct ProfileChange {
  std::string name;
  std::string shapes;
  std::optional<std::int64_t> calls_before;
  std::optional<std::int64_t> calls_after;
  std::optional<double> before;  // Unset if that build never got there.
  std::optional<double> after;
};

// Where the time went, in one cell of one suite.
struct ProfileDifference {
  std::string suite;
  Cell cell;
  std::vector<ProfileChange> changes;  // Those that stand out from the noise, largest first.
  double total_before = 0;
  double total_after = 0;
  int rounds = 0;
  // The harness ran for a fixed time, so the times after are scaled to the work done before.
  bool scaled = false;
  std::string failure;  // Why there is no profile.
};

}  // namespace perfsheriff
