// What jobs cost, and the choice among them: the most information for each second, within budget.
#pragma once

#include <optional>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// Never zero, even before a run has been timed.
Duration run_cost(const Search& search);
Duration cost_of(const Search& search, const NextJob& job);
// The rounds to ask for, when about `wanted` would do.
int rounds_for(const Search& search, double wanted);

struct Plan {
  std::optional<NextJob> job;  // With its positions and rounds only.
  bool out_of_budget = false;  // There is no job only because none can be paid for.
  bool stopped_early = false;  // There is none only because the search has reached its goal.
};

class Auction {
 public:
  explicit Auction(const Search& search) : search_(search) {}

  // `gain` is in nats. `later` is what it will take, after this job, to collect all of it.
  void offer(NextJob job, double gain, Duration later = {});
  Plan result() const { return {best_, refused_ && !best_}; }

 private:
  const Search& search_;
  std::optional<NextJob> best_;
  double best_rate_ = 0;
  bool refused_ = false;
};

}  // namespace perfsheriff::bisection
