#include "bot/analysis/bisect/timeline.h"

#include <algorithm>
#include <map>
#include <set>

namespace perfsheriff::bisection {
namespace {

// The machine goes on drifting between jobs. Even one that builds nothing starts after a pause.
constexpr double kPauseBetweenJobs = 2;
// A machine's speed wanders within bounds, so a long build moves it little more than a short one.
constexpr double kLongestPause = 30;

double build_pause(const Search& search) {
  if (search.build_cost >= kLongestPause * search.run_cost) return kLongestPause;
  return search.build_cost / search.run_cost;
}

}  // namespace

Timeline timeline_of(const Search& search) {
  Timeline timeline;
  std::set<Position> seen;
  Moment now;
  for (const JobEvidence& job : search.jobs) {
    const std::size_t known = seen.size();
    for (const Round& round : job.rounds) {
      for (const Run& run : round) seen.insert(run.position);
    }
    std::map<Position, int> first_ages;
    now.time += kPauseBetweenJobs + (seen.size() > known ? build_pause(search) : 0);
    for (const Round& round : job.rounds) {
      for (const Run& run : round) {
        now.age = first_ages.try_emplace(run.position, run.age).first->second;
        timeline.runs.push_back({.run = &run, .moment = now});
        ++now.time;
      }
      ++now.round;
    }
    ++now.job;
    if (!search.jobs_share_a_machine()) ++now.machine;
  }
  timeline.positions.assign(seen.begin(), seen.end());
  for (TimedRun& timed : timeline.runs) {
    const auto found = std::ranges::lower_bound(timeline.positions, timed.run->position);
    timed.index = static_cast<std::size_t>(found - timeline.positions.begin());
  }
  return timeline;
}

}  // namespace perfsheriff::bisection
