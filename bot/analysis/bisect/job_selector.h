// Prices jobs, and selects among the planner's proposals: the one with the most information per
// second that fits the budget. Also chooses which commit of an interval to build.
#pragma once

#include <optional>
#include <set>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// The cost of one run. Never zero, even before a run has been timed.
Duration run_cost(const Search& search);
Duration job_cost(const Search& search, const NextJob& job);
// The number of rounds to request, when about `wanted` would be enough.
int rounds_for(const Search& search, double wanted);

struct JobPlan {
  std::optional<NextJob> job;  // Only its positions, rounds and `is_check` are set.
  bool out_of_budget = false;  // There is no job only because the budget pays for none.
  bool stopped_early = false;  // There is no job only because the search has reached its goal.
};

// Keeps the best of the jobs that it is offered.
class JobSelector {
 public:
  explicit JobSelector(const Search& search) : search_(search) {}

  // `gain` is the expected information, in nats. `later` is the further machine time that is needed
  // after this job to obtain all of it.
  void offer(NextJob job, double gain, Duration later = {});
  JobPlan result() const { return {best_, refused_ && !best_}; }

 private:
  const Search& search_;
  std::optional<NextJob> best_;
  double best_rate_ = 0;
  bool refused_ = false;
};

// Whether the range has a commit left that is worth building. `unmeasurable` holds the positions
// that build, but give no value.
bool can_probe(const Search& search, const std::set<Position>& unmeasurable, Range range);

// The position to build next: the most informative one for its cost, avoiding unusable commits. The
// ideal split has `share` of the range before it, and measuring a build costs `runs_cost`. Requires
// `can_probe`.
Position choose_probe(const Search& search, const std::set<Position>& unmeasurable, Range range,
                      double share, Duration runs_cost);

}  // namespace perfsheriff::bisection
