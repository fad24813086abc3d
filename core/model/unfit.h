#pragma once

#include <string_view>

namespace perfsheriff {

// Part of JobResult::fault when a `strict` testbed refuses to measure. It ends the task like any
// fault, but is shown to the user as a verdict on the machine, not as an internal failure.
inline constexpr std::string_view kUnfitMachine =
    "the testbed is `strict`, and this machine is unfit";

// Takes a job's fault, or the failure message of its task.
inline bool mentions_unfit_machine(std::string_view failure) {
  return failure.find(kUnfitMachine) != std::string_view::npos;
}

}  // namespace perfsheriff
