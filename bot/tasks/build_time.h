// Compares how long two builds take to make. Runs say nothing about that, so each observation is a
// pair of fresh builds.
#pragma once

#include <optional>

#include "bot/tasks/task_context.h"

namespace perfsheriff {

// `first` compares the builds that the task already has. Only if that passes the threshold are more
// made. Returns nothing if it has requested a job.
std::optional<Comparison> compare_build_times(TaskContext& context, const CompareRequest& request,
                                              const SeriesThreshold& target,
                                              const Comparison& first);

}  // namespace perfsheriff
