// Prepares the evidence for the models: first as one timeline of runs, which all metrics share, and
// then as each metric's samples on a log scale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bot/analysis/bisect/bisect.h"
#include "bot/analysis/bisect/warm_up.h"

namespace perfsheriff::bisection {

// When and where a run took place.
struct Moment {
  std::size_t job = 0;
  std::size_t round = 0;    // Counted across all jobs.
  std::size_t machine = 0;  // Differs between runs that may not have shared a machine.
  double time = 0;          // In units of one run's duration.
  int age = 0;              // The age of the run's checkout when the job began (warm_up.h).
};

struct TimedRun {
  const ObservedRun* run = nullptr;
  std::size_t index = 0;  // The index of its position in `Timeline::positions`.
  Moment moment;

  Observation observation(std::size_t metric) const {
    return metric < run->observations.size() ? run->observations[metric] : Observation{};
  }
};

struct Timeline {
  std::vector<Position> positions;  // The positions that have run, ascending.
  std::vector<TimedRun> runs;       // They point into the Search.
  // For each position, ObservedRun::files_read. All are unset unless those of the ends differ,
  // since what the runs read otherwise says nothing about the change.
  std::vector<std::optional<std::uint64_t>> files_read;
};

Timeline make_timeline(const Search& search);

// Two runs of one round, as indices into a list of runs.
struct RunPair {
  std::size_t before = 0;
  std::size_t after = 0;
};

// The rounds that are a fresh test of two builds. Both builds ran in such a round, and both had run
// in an earlier job, so the round played no part in selecting the pair (held-out data). Both
// checkouts must also have had about the same age before the job. The items of `runs` have an
// `index` and a `moment`.
template <class Item>
std::vector<RunPair> fresh_rounds(const std::vector<Item>& runs, std::size_t before,
                                  std::size_t after) {
  std::vector<RunPair> pairs;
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
        have_similar_ages(one.age, other.age)) {
      pairs.push_back({*last_before, *last_after});
    }
  }
  return pairs;
}

// Maps a metric's values to levels, on which equal ratios are equal distances. A metric that is
// always positive uses the logarithm. Any other uses the inverse hyperbolic sine, which is linear
// near zero and logarithmic far from it.
class LogScale {
 public:
  LogScale() = default;
  explicit LogScale(double knee) : knee_(knee) {}

  double to_level(double value) const;
  double to_value(double level) const;

 private:
  // Where the linear part bends into the logarithm. Zero for the plain logarithm.
  double knee_ = 0;
};

struct LevelSample {
  std::size_t index = 0;  // The index of its build in `Samples::builds`.
  double level = 0;
  Moment moment;
};

struct SampledBuild {
  Position position = 0;
  int runs = 0;
  double median = 0;  // In the metric's own unit.
  std::optional<std::uint64_t> files_read;
};

// One metric's values, as levels.
struct Samples {
  std::vector<SampledBuild> builds;  // The builds that have a value, in order of position.
  std::vector<LevelSample> runs;     // In order of time.
  LogScale scale;
  double rise = 0;  // The threshold as a distance between levels, upwards and downwards.
  double fall = 0;
  bool exact = false;                 // Builds were run repeatedly, and always gave the same value.
  double least_noise = 0;             // A lower bound on any fit's standard deviation.
  std::optional<double> known_noise;  // As in Search. It is used until a build has run twice.
  double widest_spread = 0;  // The largest distance between two runs of one build on one machine.

  double threshold_for(double change) const { return change < 0 ? fall : rise; }
};

Samples make_samples(const Timeline& timeline, std::size_t metric, double threshold);

}  // namespace perfsheriff::bisection
