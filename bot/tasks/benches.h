// From the configuration to a task's benches, and from its runs back to series.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/task.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

// Every cell of every suite that runs on the testbed.
std::vector<Bench> every_bench_on(const Config& config, std::string_view testbed);
// Those that a nightly runs.
std::vector<Bench> benches_on(const Config& config, std::string_view testbed);

// Whether its machine differs from job to job. False for one that is not configured.
bool is_ephemeral(const Config& config, std::string_view testbed);

bool belongs_to(const SeriesKey& key, const Workload& workload);

// The benches that hold one of the targets, each filtered to them. With no targets, all of them.
std::vector<Bench> narrow_to(std::span<const Bench> benches, std::span<const Target> targets);

// The benches in groups that share a recipe, and so can share a job.
std::vector<std::vector<Bench>> by_recipe(std::span<const Bench> benches);

// The benches must share a recipe.
Job job_for(std::span<const Bench> benches, std::span<const Revision> revisions, int rounds);

// The series of a measurement, with the direction that the rules give it.
Series series_of(const Config& config, std::string_view testbed, const Workload& workload,
                 const Measurement& measurement);

// The series' threshold if it is in focus and not ignored. For a focus with no targets.
std::optional<double> threshold_in(const Focus& focus, const Config& config, const SeriesKey& key);

}  // namespace perfsheriff
