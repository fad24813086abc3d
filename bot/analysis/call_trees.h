// Compares the call trees of two builds: merges them for a flame graph, and finds the caller
// through which a function's added time came.
//
// A sampler cannot count calls. But a function that got slower takes longer under all its callers,
// while one that is called more often takes longer only under the caller that changed.
//
// Runs in which the profiler lost the callers are left out, as long as both builds have others.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "bot/model/comparison.h"

namespace perfsheriff::analysis {

// Before and after, a call tree for each run that has one.
using CallTrees = std::array<std::vector<std::vector<CallNode>>, 2>;

// Each node's mean time over the runs. Empty unless both builds have a tree.
std::vector<CallNodeChange> merge_call_trees(const CallTrees& all_runs);

// Looks up the stack for a caller under which alone the function's self time changed. Failing that,
// returns the nearest caller that `is_ours` accepts. Unset if no one caller has most of the change.
// The caller's binary and source are left empty.
std::optional<Caller> find_caller(const CallTrees& all_runs, std::string_view function,
                                  const std::function<bool(std::string_view)>& is_ours);

}  // namespace perfsheriff::analysis
