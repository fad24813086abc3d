// Adds the derived series (bot/model/derived_series.h) to a task's runs, as if the harness had
// reported them. The task then needs little code of its own for them.
//
// A cell's first job that runs all its benchmarks fixes which of them count: those that every build
// of that job has. Later jobs cannot change that, so each replay sees the same values.
// - A run has a usage only if it ran exactly those benchmarks.
// - A run has a geometric mean if it ran most of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bot/analysis/aggregates.h"
#include "bot/config/config.h"
#include "bot/store/store.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

// Call it once the names are unified (renames.h).
void add_derived_series(store::Store& store, const Config& config, const Task& task,
                        std::vector<FinishedJob>& evidence);

// If the task bisects only usages in a cell, and the nightlies at these two positions ran different
// benchmarks there, filters that cell to the benchmarks that both ran.
void bisect_on_shared_benchmarks(store::Store& store, Task& task, std::int64_t good,
                                 std::int64_t bad);

// The value that a cell's stored geometric mean has for these timings: that of the nearest nightly
// before `position`, or else after it, times the ratio of the timings that both have. Unset if the
// series has no value yet.
std::optional<double> geomean_index(store::Store& store, const CellKey& cell, std::int64_t position,
                                    const analysis::Timings& timings);

// The benchmarks that gave a valid value.
std::set<std::string> benchmarks_in(const Results& results);

// Whether a run that reported this many benchmarks beyond those requested cannot be filtered, in a
// suite that is large enough for that to matter.
inline bool ignores_filter(std::size_t unrequested) {
  constexpr std::size_t kMany = 20;
  return unrequested >= kMany;
}

}  // namespace perfsheriff::tasks
