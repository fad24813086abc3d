#include "bot/analysis/bisect/bisect.h"

#include <algorithm>
#include <cmath>

#include "bot/analysis/bisect/planner.h"
#include "bot/analysis/bisect/verdict.h"
#include "bot/analysis/bisect/warm_up.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {
namespace {

// Limits on a whole search. They are far above what a dozen culprits among 10,000 commits need.
constexpr std::size_t kMaxJobs = 600;
constexpr std::size_t kMaxBuildsRun = 160;
// The limit on jobs in which nothing ran although no build failed.
constexpr std::size_t kMaxIdleJobs = 3;
// The cost of a decision is cubic in the number of builds, so a range with this many changes is
// split.
constexpr std::size_t kManyChanges = 6;
// An interval counts as one of those changes if its ends differ by at least this many thresholds,
// or by one threshold if a step there is likely. Both tests are needed: many steps in a row look
// like a creep, and a noisy machine makes steps seem likely.
constexpr double kLargeDistance = 3;
// Parts lose what the whole range has shown about noise and creep. So until this many builds have
// run, a change that may be a disturbance does not count towards `kManyChanges`. Under
// Goal::Largest, a range is not split before then, since each part would yield its own largest
// regression.
constexpr std::size_t kManyBuilds = 80;

void validate(const ObservedRun& run, const Search& search) {
  if (run.position > search.last || run.observations.size() > search.thresholds.size()) {
    throw bad_input(
        "a run at position {} with {} readings is outside a bisection of {} commits "
        "and {} metrics",
        run.position, run.observations.size(), search.last, search.thresholds.size());
  }
  for (const Observation& observation : run.observations) {
    if (observation.value ? !std::isfinite(*observation.value)
                          : observation.kind == Observation::Kind::Value) {
      throw bad_input("a run at position {} has a value that is no finite number", run.position);
    }
  }
}

void validate(const Search& search) {
  if (search.last == 0) throw bad_input("a bisection needs two different ends");
  if (!(search.confidence > 0 && search.confidence < 1)) {
    throw bad_input("a bisection's confidence must lie between 0 and 1, not {}", search.confidence);
  }
  for (const double threshold : search.thresholds) {
    if (!std::isfinite(threshold) || threshold < 0) {
      throw bad_input("a threshold is the size of a change, and cannot be {}", threshold);
    }
  }
  const auto is_positive = [](double weight) { return std::isfinite(weight) && weight > 0; };
  if (!search.weights.empty() &&
      (search.weights.size() != search.last || !std::ranges::all_of(search.weights, is_positive))) {
    throw bad_input("a bisection of {} commits needs a positive weight for each", search.last);
  }
  for (const JobEvidence& job : search.jobs) {
    for (const ObservedRound& round : job.rounds) {
      for (const ObservedRun& run : round) validate(run, search);
    }
  }
}

std::set<Position> positions_run(const Search& search) {
  std::set<Position> positions;
  for (const JobEvidence& job : search.jobs) {
    for (const ObservedRound& round : job.rounds) {
      for (const ObservedRun& run : round) positions.insert(run.position);
    }
  }
  return positions;
}

bool exceeds_limits(const Search& search, std::size_t builds_run) {
  const auto idle = std::ranges::count_if(search.jobs, [](const JobEvidence& job) {
    return std::ranges::all_of(job.rounds, &ObservedRound::empty);
  });
  return search.jobs.size() >= kMaxJobs || builds_run >= kMaxBuildsRun ||
         static_cast<std::size_t>(idle) >= search.unbuildable.size() + kMaxIdleJobs;
}

SearchVerdict unbuildable_end(const Search& search) {
  return {.reason = fmt::format("The {} end does not build, so there is nothing to compare.",
                                search.unbuildable.contains(0) ? "good" : "bad"),
          .narrowed = {{0, search.last}}};
}

// The positions at which to split the range. Empty unless there are many likely changes, and some
// of them are not narrowed down yet.
std::vector<Position> cuts_between_changes(const Search& search,
                                           const std::vector<MetricPosterior>& posteriors,
                                           std::size_t builds_run) {
  const bool few_builds = builds_run <= kManyBuilds;
  if (!search.may_cut || (few_builds && search.goal == Search::Goal::Largest)) return {};
  std::set<Position> cuts;
  bool any_open = false;
  for (const MetricPosterior& posterior : posteriors) {
    for (const CommitInterval& interval : posterior.intervals) {
      if (interval.role == CommitInterval::Role::Follower ||
          interval.min_distance <= (interval.change ? 1 : kLargeDistance) ||
          (few_builds && interval.resembles_a_disturbance())) {
        continue;
      }
      cuts.insert(interval.range.bad);
      any_open |= !interval.closed;
    }
  }
  if (cuts.size() < kManyChanges || !any_open) return {};
  return {cuts.begin(), std::prev(cuts.end())};
}

// The size of the largest slowdown that seems to be still present at the bad end.
double largest_slowdown(const std::vector<MetricPosterior>& posteriors) {
  double largest = 0;
  for (const MetricPosterior& posterior : posteriors) {
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      const std::optional<EstimatedChange>& change = posterior.intervals[index].change;
      if (!change || change->kind != EstimatedChange::Kind::Level) continue;
      largest = std::max(largest, posterior.standing_harm(index));
    }
  }
  return largest;
}

StopReason reason_to_stop(const JobPlan& plan) {
  if (plan.stopped_early) return StopReason::StoppedEarly;
  return plan.out_of_budget ? StopReason::OutOfBudget : StopReason::NothingToLearn;
}

// `warm` is the search without its checkouts' cold runs.
Decision decide_on_warm_runs(const Search& search, const Search& warm) {
  const std::set<Position> run = positions_run(warm);
  const bool ends_ran = run.contains(0) && run.contains(search.last);
  if (!ends_ran && (search.unbuildable.contains(0) || search.unbuildable.contains(search.last))) {
    return unbuildable_end(search);
  }
  const std::vector<MetricPosterior> posteriors =
      ends_ran ? compute_posteriors(warm) : std::vector<MetricPosterior>{};
  const bool needs_ends = !ends_ran || needs_more_of_the_ends(warm, posteriors);
  JobPlan plan = needs_ends ? plan_ends(warm) : plan_next(warm, posteriors);
  if (!plan.job) return make_verdict(warm, posteriors, reason_to_stop(plan));
  if (exceeds_limits(search, run.size())) {
    return make_verdict(warm, posteriors, StopReason::TooLong);
  }
  if (auto cuts = cuts_between_changes(search, posteriors, run.size()); !cuts.empty()) {
    return SearchVerdict{
        .ends_differ = std::ranges::any_of(posteriors, &MetricPosterior::ends_differ),
        .cuts = std::move(cuts),
        .largest_change = largest_slowdown(posteriors)};
  }

  NextJob job = std::move(*plan.job);
  job.narrowed = narrowed_ranges(posteriors);
  if (job.narrowed.empty()) job.narrowed = {{0, search.last}};
  job.proven = proven_culprits(warm, posteriors);
  if (!needs_ends) job.cost_left = cost_left(warm, posteriors, job);
  return job;
}

}  // namespace

Decision decide(const Search& search) {
  validate(search);
  const int warm_up = runs_to_warm_up(search);
  if (warm_up == kNeverWarm) {
    return SearchVerdict{.reason = "Each run of a checkout changes the figures of its next run.",
                         .narrowed = {{0, search.last}},
                         .never_warm = true};
  }
  Decision decision = warm_up == 0
                          ? decide_on_warm_runs(search, search)
                          : decide_on_warm_runs(search, without_runs_below(search, warm_up));
  std::visit([&](auto& either) { either.warm_up = warm_up; }, decision);
  if (auto* job = std::get_if<NextJob>(&decision)) prepare_checkouts(search, *job);
  return decision;
}

}  // namespace perfsheriff::bisection
