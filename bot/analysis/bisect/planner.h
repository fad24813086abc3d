// Chooses the next job, by greedy Bayesian experimental design. Each metric proposes the jobs that
// would reduce its uncertainty (proposer.h), and the one with the highest expected information gain
// per second wins (job_selector.h).
//
// The largest regression that is still present at the bad end is traced first, since somebody is
// waiting for it. The daemon files it at once, and a second case looks for smaller changes at the
// lowest priority. `bisect` and `/perf bisect` continue by themselves (Goal::Clear), but skip a
// change that is under a third of a proven one and would need more than five runs of each build.
#pragma once

#include <vector>

#include "bot/analysis/bisect/attribution.h"
#include "bot/analysis/bisect/job_selector.h"

namespace perfsheriff::bisection {

// A job that runs the two ends: the first job, and any other until the ends have enough runs.
JobPlan plan_ends(const Search& search);
// Whether the ends need more runs before anything else is built.
bool needs_more_of_the_ends(const Search& search, const std::vector<MetricPosterior>& posteriors);
// The best job once the ends have enough runs.
JobPlan plan_next(const Search& search, const std::vector<MetricPosterior>& posteriors);

// Estimates NextJob::cost_left.
std::optional<Duration> cost_left(const Search& search,
                                  const std::vector<MetricPosterior>& posteriors,
                                  const NextJob& job);

}  // namespace perfsheriff::bisection
