// Proposes the jobs that would reduce one metric's uncertainty: a new build inside a suspect
// interval, more runs of a build whose side is unclear, or fresh rounds of a candidate and its
// parent. Each goes to the selector with its expected information gain (job_selector.h).
#pragma once

#include <cstddef>

#include "bot/analysis/bisect/attribution.h"
#include "bot/analysis/bisect/job_selector.h"

namespace perfsheriff::bisection {

// The rounds for testing a candidate against its parent, and those that an obvious change needs.
constexpr int kFreshRounds = 3;
constexpr int kObviousRounds = 2;
// An interval gets a new build if its change probability passes this.
constexpr double kWorthABuild = 0.1;

// `overlooked` is the change probability that may remain unresolved.
void propose_jobs(const Search& search, const MetricPosterior& posterior, double overlooked,
                  JobSelector& selector);

// For an interval that may hide a step, however unlikely the model finds that: a build inside it,
// or first more runs of its ends if they are not known to differ.
void propose_closer_look(const Search& search, const MetricPosterior& posterior, std::size_t index,
                         JobSelector& selector);

}  // namespace perfsheriff::bisection
