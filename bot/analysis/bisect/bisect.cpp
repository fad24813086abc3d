#include "bot/analysis/bisect/bisect.h"

#include <algorithm>
#include <cmath>

#include "bot/analysis/bisect/planner.h"
#include "bot/analysis/bisect/verdict.h"
#include "bot/analysis/bisect/warm_up.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {
namespace {

// Far more than a dozen culprits among 10,000 commits need.
constexpr std::size_t kMostJobs = 600;
constexpr std::size_t kMostBuildsRun = 160;
// Jobs in which nothing ran although no build failed.
constexpr std::size_t kMostIdleJobs = 3;
// A decision's cost grows with the cube of the builds, so a line with this many changes is cut.
constexpr std::size_t kManyChanges = 6;
// A gap counts if its ends are surely this many thresholds apart, or one if a step there is likely.
// Many steps in a row look like a creep, and a noisy machine makes steps seem likely.
constexpr double kWideSpan = 3;
// Each part would yield its own largest regression, so that goal cuts only a line this crowded.
constexpr std::size_t kManyBuilds = 50;

void validate(const Run& run, const Search& search) {
  if (run.position > search.last || run.readings.size() > search.thresholds.size()) {
    throw bad_input(
        "a run at position {} with {} readings is outside a bisection of {} commits "
        "and {} metrics",
        run.position, run.readings.size(), search.last, search.thresholds.size());
  }
  for (const Reading& reading : run.readings) {
    if (reading.value ? !std::isfinite(*reading.value) : reading.kind == Reading::Kind::Value) {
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
  for (const JobEvidence& job : search.jobs) {
    for (const Round& round : job.rounds) {
      for (const Run& run : round) validate(run, search);
    }
  }
}

std::set<Position> positions_run(const Search& search) {
  std::set<Position> positions;
  for (const JobEvidence& job : search.jobs) {
    for (const Round& round : job.rounds) {
      for (const Run& run : round) positions.insert(run.position);
    }
  }
  return positions;
}

bool is_getting_nowhere(const Search& search, std::size_t builds_run) {
  const auto idle = std::ranges::count_if(search.jobs, [](const JobEvidence& job) {
    return std::ranges::all_of(job.rounds, &Round::empty);
  });
  return search.jobs.size() >= kMostJobs || builds_run >= kMostBuildsRun ||
         static_cast<std::size_t>(idle) >= search.unbuildable.size() + kMostIdleJobs;
}

Verdict unbuildable_end(const Search& search) {
  return {.reason = fmt::format("The {} end does not build, so there is nothing to compare.",
                                search.unbuildable.contains(0) ? "good" : "bad"),
          .narrowed = {{0, search.last}}};
}

// Empty unless there are many likely changes, and some are yet to be narrowed down.
std::vector<Position> cuts_between_changes(const std::vector<Track>& tracks) {
  std::set<Position> cuts;
  bool any_open = false;
  for (const Track& track : tracks) {
    for (const Gap& gap : track.gaps) {
      if (gap.role == Gap::Role::Follower || gap.span <= (gap.change ? 1 : kWideSpan)) continue;
      cuts.insert(gap.range.bad);
      any_open |= !gap.closed;
    }
  }
  if (cuts.size() < kManyChanges || !any_open) return {};
  return {cuts.begin(), std::prev(cuts.end())};
}

Ending ending_of(const Plan& plan) {
  if (plan.stopped_early) return Ending::StoppedEarly;
  return plan.out_of_budget ? Ending::OutOfBudget : Ending::NothingToLearn;
}

// `warm` is the search without its checkouts' cold runs.
Decision decide_on_warm_runs(const Search& search, const Search& warm) {
  const std::set<Position> run = positions_run(warm);
  const bool ends_ran = run.contains(0) && run.contains(search.last);
  if (!ends_ran && (search.unbuildable.contains(0) || search.unbuildable.contains(search.last))) {
    return unbuildable_end(search);
  }
  const std::vector<Track> tracks = ends_ran ? assess(warm) : std::vector<Track>{};
  const bool needs_ends = !ends_ran || needs_more_of_the_ends(warm, tracks);
  Plan plan = needs_ends ? plan_ends(warm) : plan_next(warm, tracks);
  if (!plan.job) return verdict_of(warm, tracks, ending_of(plan));
  if (is_getting_nowhere(search, run.size())) return verdict_of(warm, tracks, Ending::TooLong);
  const bool may_cut =
      search.may_cut && (search.goal != Search::Goal::Largest || run.size() > kManyBuilds);
  if (std::vector<Position> cuts = cuts_between_changes(tracks); may_cut && !cuts.empty()) {
    return Verdict{.cuts = std::move(cuts)};
  }

  NextJob job = std::move(*plan.job);
  job.narrowed = narrowed_ranges(tracks);
  if (job.narrowed.empty()) job.narrowed = {{0, search.last}};
  job.proven = proven_culprits(warm, tracks);
  if (!needs_ends) job.cost_left = cost_left(warm, tracks, job);
  return job;
}

}  // namespace

Decision decide(const Search& search) {
  validate(search);
  const int warm_up = runs_to_warm_up(search);
  if (warm_up == kNeverWarm) {
    return Verdict{.reason = "Each run of a checkout changes the figures of its next run.",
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
