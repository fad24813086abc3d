// A `strict` testbed's refusal to measure. It ends a task as any fault does, but to whoever asked
// it is a verdict on the machine, and no failure of ours.
#pragma once

#include <string_view>

namespace perfsheriff {

inline constexpr std::string_view kUnfitMachine =
    "the testbed is `strict`, and this machine is unfit";

// Of a job's fault, or of the failure of its task.
inline bool says_unfit(std::string_view failure) {
  return failure.find(kUnfitMachine) != std::string_view::npos;
}

}  // namespace perfsheriff
