// The evidence as one line of runs, which all metrics share.
#pragma once

#include <cstddef>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/analysis/bisect/warm_up.h"

namespace perfsheriff::bisection {

struct Moment {
  std::size_t job = 0;
  std::size_t round = 0;    // Counted through all jobs.
  std::size_t machine = 0;  // Differs between runs that may not have shared one.
  double time = 0;          // In runs' lengths.
  int age = 0;              // Of the run's checkout, when the job began.
};

struct TimedRun {
  const Run* run = nullptr;
  std::size_t index = 0;  // Of its position, in `Timeline::positions`.
  Moment moment;

  Reading reading(std::size_t metric) const {
    return metric < run->readings.size() ? run->readings[metric] : Reading{};
  }
};

struct Timeline {
  std::vector<Position> positions;  // Those that have run, ascending.
  std::vector<TimedRun> runs;       // Point into the search.
};

Timeline timeline_of(const Search& search);

// The rounds that put two builds to a fresh test: both ran in them, and both had run in an earlier
// job, so these rounds had no part in choosing the pair. Both checkouts must also have been run
// about equally often before the job. Each is two indices into `runs`, whose items have an `index`
// and a `moment`.
struct Pairing {
  std::size_t before = 0;
  std::size_t after = 0;
};

template <class Item>
std::vector<Pairing> fresh_rounds(const std::vector<Item>& runs, std::size_t before,
                                  std::size_t after) {
  std::vector<Pairing> pairings;
  std::optional<std::size_t> last_before;
  std::optional<std::size_t> last_after;
  std::optional<std::size_t> choosing_job;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    if (runs[at].index != before && runs[at].index != after) continue;
    (runs[at].index == before ? last_before : last_after) = at;
    if (!last_before || !last_after) continue;
    if (!choosing_job) choosing_job = runs[at].moment.job;
    const Moment& one = runs[*last_before].moment;
    const Moment& other = runs[*last_after].moment;
    if (runs[at].moment.job > *choosing_job && one.round == other.round &&
        are_alike_in_age(one.age, other.age)) {
      pairings.push_back({*last_before, *last_after});
    }
  }
  return pairings;
}

}  // namespace perfsheriff::bisection
