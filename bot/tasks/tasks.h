// The five kinds of task. Each is one function, which is replayed with all evidence so far
// (bot/tasks/task_context.h). It returns its answer, or throws Waiting once it has requested a
// job or a lookup. An Error that it throws fails the task.
//
// Each function has a source file of its own, named below.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "bot/model/task.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

// Measures one build, as for a nightly (measure.cpp).
MeasureAnswer advance_task(TaskContext& context, const MeasureRequest& request);
// Compares two builds in interleaved rounds (compare.cpp).
CompareAnswer advance_task(TaskContext& context, const CompareRequest& request);
// Finds the commits or versions that changed a series (bisect/task.cpp).
Bisection advance_task(TaskContext& context, const BisectRequest& request);
// Finds the functions that differ between two builds (profile.cpp).
ProfileAnswer advance_task(TaskContext& context, const ProfileRequest& request);
// Finds what changed in the machine code, and tests for an effect of layout (code.h).
CodeFinding advance_task(TaskContext& context, const CodeRequest& request);

// Whether a profile task on these cells has anything to run.
inline bool can_profile(std::span<const SuiteCell> cells) {
  return std::ranges::any_of(cells,
                             [](const SuiteCell& cell) { return !cell.workload.profile.empty(); });
}

}  // namespace perfsheriff::tasks
