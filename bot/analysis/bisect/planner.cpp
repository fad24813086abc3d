#include "bot/analysis/bisect/planner.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "bot/analysis/bisect/proposer.h"

namespace perfsheriff::bisection {
namespace {

// The rounds for a first estimate of the noise.
constexpr int kFirstRounds = 4;

// The search may stop with this probability of a missed change. Missing the only change is worse
// than missing a further one. Both are under a prior that expects a change, so real misses are far
// rarer.
constexpr double kOverlookedOnly = 0.04;
constexpr double kOverlookedFurther = 0.1;

// A change of this log ratio is large. The differences between neighbouring builds show it, while a
// smaller one shows only in the posterior, which pools many builds.
constexpr double kLargeChange = 0.15;
// A proven regression counts as the largest unless an open one seems this many times as large.
constexpr double kClearlyLarger = 1.1;
// An interval may hide a regression of some size if its ends differ by at least this fraction of
// that size, and by more than all of it once a standard error is added.
constexpr double kHiddenShare = 0.4;
// Under Goal::Clear, a change is skipped if a proven one is this many times as large, and each
// build would need more than this many runs.
constexpr double kFarLarger = 3;
constexpr double kManyRuns = 5;
// On an unsteady machine the number of runs is hard to predict. There, once a large change is
// proven, a smaller one is abandoned after a fixed number of runs, plus an allowance for each
// culprit. An interval whose ends are not yet known to differ gets half as many.
constexpr double kLarger = 1.5;
constexpr int kRunsForSmallerChanges = 50;
constexpr int kRunsForEachCulprit = 30;
// The cost that is left is estimated only where this many runs of each build are enough.
constexpr double kFewRuns = 1.5;

struct Regression {
  const CommitInterval* interval = nullptr;
  double harm = 0;  // The part that later improvements have not undone.
};

bool is_proven(const std::vector<MetricPosterior>& posteriors, Range range) {
  return std::ranges::any_of(posteriors, [&](const MetricPosterior& posterior) {
    const auto interval = std::ranges::find(posterior.intervals, range, &CommitInterval::range);
    return interval != posterior.intervals.end() && interval->role == CommitInterval::Role::Proven;
  });
}

// The size of the regression that an interval may hold. Beside a real creep, the model takes a part
// of a wide interval's step for that creep, or all of it. So a large measured difference counts
// too.
double possible_harm(const MetricPosterior& posterior, std::size_t index) {
  const CommitInterval& interval = posterior.intervals[index];
  const bool is_large = interval.min_distance > 1 && interval.measured_harm > kLargeChange;
  const double measured = is_large && !interval.closed ? interval.measured_harm : 0;
  if (interval.change) {
    const double standing = posterior.standing_harm(index);
    return standing > 0 ? standing + std::max(0.0, measured - interval.harm) : 0;
  }
  // A change whose location is uncertain is not likely in any single interval.
  const bool possible = interval.would_harm && interval.change_probability > kWorthABuild;
  return std::max(possible ? interval.size : 0, measured);
}

// The largest proven regression, or with `proven` false, the largest unproven one.
Regression largest_regression(const std::vector<MetricPosterior>& posteriors, bool proven) {
  Regression largest;
  for (const MetricPosterior& posterior : posteriors) {
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      const CommitInterval& interval = posterior.intervals[index];
      const double harm = possible_harm(posterior, index);
      if (harm > largest.harm && is_proven(posteriors, interval.range) == proven) {
        largest = {&interval, harm};
      }
    }
  }
  return largest;
}

// Whether the regression that `own` seems to hold may really lie in `other`. Noise can misplace a
// small one anywhere. A large one can only be in a neighbour, or where a similar size fits the
// runs.
bool may_lie_in(const CommitInterval& other, const CommitInterval& own) {
  return own.size < kLargeChange || (own.closed && own.range.adjoins(other.range)) ||
         (!other.change && other.would_harm && other.size > own.size / 2);
}

// Plans for one range. Other intervals matter only as far as this range's change may really lie in
// them.
JobPlan plan_for_range(const Search& search, const std::vector<MetricPosterior>& posteriors,
                       Range range) {
  JobSelector selector(search);
  for (const MetricPosterior& whole : posteriors) {
    const auto own = std::ranges::find(whole.intervals, range, &CommitInterval::range);
    if (own == whole.intervals.end() || own->role != CommitInterval::Role::Suspect) continue;
    if (own->change_probability <= kWorthABuild && !own->closed) {
      if (own->min_distance <= 1) continue;
      propose_closer_look(search, whole, static_cast<std::size_t>(own - whole.intervals.begin()),
                          selector);
      continue;
    }
    MetricPosterior posterior = whole;
    for (CommitInterval& interval : posterior.intervals) {
      if (interval.range == range) continue;
      interval.change_probability = may_lie_in(interval, *own)
                                        ? std::min(interval.change_probability, 1 - own->confidence)
                                        : 0;
      interval.change.reset();
      interval.min_distance = 0;
    }
    propose_jobs(search, posterior, kOverlookedFurther, selector);
  }
  return selector.result();
}

// Plans for the intervals that may hide a regression larger than `harm`, because noise has made
// their ends seem closer than they are.
JobPlan plan_for_hidden(const Search& search, const std::vector<MetricPosterior>& posteriors,
                        double harm) {
  JobSelector selector(search);
  for (const MetricPosterior& posterior : posteriors) {
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      const CommitInterval& interval = posterior.intervals[index];
      const bool is_undone = interval.change && !posterior.stands(index);
      if (interval.role == CommitInterval::Role::Suspect && !interval.closed && !is_undone &&
          interval.measured_harm >= kHiddenShare * harm &&
          interval.measured_harm + std::sqrt(interval.noise_variance) > harm) {
        propose_closer_look(search, posterior, index, selector);
      }
    }
  }
  return selector.result();
}

JobPlan plan_for_all(const Search& search, const std::vector<MetricPosterior>& posteriors) {
  bool found = false;
  double largest_proven = search.known_change;
  int runs_allowed = kRunsForSmallerChanges;
  for (const MetricPosterior& posterior : posteriors) {
    found |= posterior.remainder.has_value();
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      const CommitInterval& interval = posterior.intervals[index];
      found |= interval.change.has_value();
      if (interval.role != CommitInterval::Role::Proven) continue;
      // A change that is undone explains nothing, so it makes no other change minor.
      if (posterior.stands(index)) largest_proven = std::max(largest_proven, interval.size);
      runs_allowed += kRunsForEachCulprit;
    }
  }
  JobSelector selector(search);
  for (MetricPosterior posterior : posteriors) {
    const bool may_give_up = !posterior.steady && largest_proven > kLargeChange;
    const int runs = !may_give_up ? 0 : std::reduce(posterior.runs.begin(), posterior.runs.end());
    for (CommitInterval& interval : posterior.intervals) {
      const bool has_run_enough = (interval.min_distance > 1 ? runs : 2 * runs) > runs_allowed;
      const double size = interval.largest_size();
      const bool is_minor =
          (kFarLarger * size < largest_proven && interval.runs_to_classify > kManyRuns) ||
          (kLarger * size < largest_proven && has_run_enough);
      if (is_minor && search.goal == Search::Goal::Clear) {
        interval.role = CommitInterval::Role::Follower;
      }
    }
    propose_jobs(search, posterior, found ? kOverlookedFurther : kOverlookedOnly, selector);
  }
  return selector.result();
}

}  // namespace

JobPlan plan_ends(const Search& search) {
  const int rounds = search.jobs_share_a_machine() ? kObviousRounds : kFirstRounds;
  const bool one_round_may_do =
      search.known_noise && search.jobs_share_a_machine() && search.jobs.empty();
  JobSelector selector(search);
  selector.offer({{0, search.last}, one_round_may_do ? 1 : rounds_for(search, rounds)}, 1);
  return selector.result();
}

bool needs_more_of_the_ends(const Search& search, const std::vector<MetricPosterior>& posteriors) {
  if (std::ranges::any_of(posteriors, &MetricPosterior::needs_ends)) return true;
  int rounds = 0;
  for (const JobEvidence& job : search.jobs) {
    rounds +=
        static_cast<int>(std::ranges::count_if(job.rounds, std::not_fn(&ObservedRound::empty)));
  }
  const bool obvious = std::ranges::any_of(posteriors, [](const MetricPosterior& posterior) {
    return std::ranges::any_of(posterior.intervals, &CommitInterval::is_obvious);
  });
  if (!obvious) return rounds < kFirstRounds;
  return rounds < kObviousRounds && !search.known_noise;
}

JobPlan plan_next(const Search& search, const std::vector<MetricPosterior>& posteriors) {
  const Regression proven = largest_regression(posteriors, true);
  const Regression open = largest_regression(posteriors, false);
  // If most of it seems undone later, another commit may have caused what remains.
  const bool has_enough = search.goal == Search::Goal::Largest && proven.interval != nullptr &&
                          proven.harm > proven.interval->harm / 2;
  bool out_of_budget = false;
  if (open.harm > kClearlyLarger * std::max(proven.harm, search.known_change)) {
    JobPlan plan = plan_for_range(search, posteriors, open.interval->range);
    if (plan.job) return plan;
    out_of_budget = plan.out_of_budget;
  }
  if (proven.harm > kLargeChange) {
    JobPlan plan = plan_for_hidden(search, posteriors, kClearlyLarger * proven.harm);
    if (plan.job) return plan;
    out_of_budget |= plan.out_of_budget;
  }
  JobPlan plan = plan_for_all(search, posteriors);
  if (!plan.job) return {.out_of_budget = out_of_budget || plan.out_of_budget};
  return has_enough ? JobPlan{.stopped_early = true} : plan;
}

std::optional<Duration> cost_left(const Search& search,
                                  const std::vector<MetricPosterior>& posteriors,
                                  const NextJob& job) {
  const CommitInterval* interval = largest_regression(posteriors, false).interval;
  if (interval == nullptr || !interval->change || interval->runs_to_classify > kFewRuns ||
      !search.keeps_builds) {
    return std::nullopt;
  }
  const double halvings =
      interval->closed ? 0 : std::log2(static_cast<double>(interval->range.candidates()));
  const double runs_of_a_build = interval->is_obvious() ? 1 : 2 + 2 * interval->runs_to_classify;
  const double runs_of_the_check = 2 * (interval->is_obvious() ? kObviousRounds : kFreshRounds);
  const Duration rest = halvings * (search.build_cost + run_cost(search) * runs_of_a_build) +
                        run_cost(search) * runs_of_the_check;
  return std::max(rest, job_cost(search, job));
}

}  // namespace perfsheriff::bisection
