#include "bot/analysis/bisect/bisect.h"

#include <algorithm>
#include <cmath>

#include "bot/analysis/bisect/planner.h"
#include "bot/analysis/bisect/verdict.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {
namespace {

// Far more than a dozen culprits among 10,000 commits need.
constexpr std::size_t kMostJobs = 600;
constexpr std::size_t kMostBuildsRun = 160;
// Jobs in which nothing ran although no build failed.
constexpr std::size_t kMostIdleJobs = 3;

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

}  // namespace

Decision decide(const Search& search) {
  validate(search);
  const std::set<Position> run = positions_run(search);
  const bool ends_ran = run.contains(0) && run.contains(search.last);
  if (!ends_ran && (search.unbuildable.contains(0) || search.unbuildable.contains(search.last))) {
    return unbuildable_end(search);
  }
  const std::vector<Track> tracks = ends_ran ? assess(search) : std::vector<Track>{};
  const bool needs_ends = !ends_ran || std::ranges::any_of(tracks, &Track::needs_ends);
  Plan plan = needs_ends ? plan_ends(search) : plan_next(search, tracks);
  if (!plan.job) {
    return verdict_of(search, tracks,
                      plan.out_of_budget ? Ending::OutOfBudget : Ending::NothingToLearn);
  }
  if (is_getting_nowhere(search, run.size())) return verdict_of(search, tracks, Ending::TooLong);

  NextJob job = std::move(*plan.job);
  job.narrowed = narrowed_ranges(tracks);
  if (job.narrowed.empty()) job.narrowed = {{0, search.last}};
  job.cost_left = cost_left(search, tracks, job);
  return job;
}

}  // namespace perfsheriff::bisection
