// Maps the configuration to the suite cells that a task runs, the cells to jobs, and the runs'
// measurements back to series.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/task.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

// Every cell of every suite that runs on the testbed.
std::vector<SuiteCell> all_cells_on(const Config& config, std::string_view testbed);
// The cells that a nightly runs: all but those that are only for explanations.
std::vector<SuiteCell> nightly_cells_on(const Config& config, std::string_view testbed);

// Whether the testbed's machine differs from job to job. False for an unknown testbed.
bool is_ephemeral(const Config& config, std::string_view testbed);

// The cells that hold one of the targets, each filtered to its targets. With no targets, all cells.
// A cell stays as it is if a target needs its whole suite.
std::vector<SuiteCell> narrow_to(std::span<const SuiteCell> cells,
                                 std::span<const SeriesThreshold> targets);

// The cells in groups that share a recipe, and so can share a job.
std::vector<std::vector<SuiteCell>> group_by_recipe(std::span<const SuiteCell> cells);

// A job that runs these cells on each revision. The cells must share a recipe.
Job job_for(std::span<const SuiteCell> cells, std::span<const Revision> revisions, int rounds);

// The series of a measurement, with the direction that the rules give it.
Series series_of(const Config& config, std::string_view testbed, const Workload& workload,
                 const Measurement& measurement);

// The series' threshold, if the filter matches it and no rule ignores it. Only for a filter without
// explicit targets. `level` is the series' value, if known (see `threshold_at`).
std::optional<double> threshold_in(const SeriesFilter& filter, const Config& config,
                                   const SeriesKey& key, std::optional<double> level = {});

// Whether somebody has asked for this derived series, which would otherwise be there by default.
bool is_requested(const SeriesFilter& filter, const Workload& workload, const SeriesKey& key);

}  // namespace perfsheriff::tasks
