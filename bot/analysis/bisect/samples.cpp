#include "bot/analysis/bisect/samples.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

// The machine keeps drifting between jobs, so even a job that builds nothing starts after a pause.
// Pauses are in units of one run's duration.
constexpr double kPauseBetweenJobs = 2;
// A machine's drift is bounded, so a long build adds little more of it than a short one.
constexpr double kLongestPause = 30;

double build_pause(const Search& search) {
  if (search.build_cost >= kLongestPause * search.run_cost) return kLongestPause;
  return search.build_cost / search.run_cost;
}

// Stands in for a threshold of zero, since the priors are scaled by the threshold.
constexpr double kMinThreshold = 1e-4;
// A fall of 100% is infinitely far on a logarithmic scale.
constexpr double kLargestFall = 0.99;
// Noise of this fraction of the threshold is negligible, and keeps the matrices well conditioned.
constexpr double kNegligibleNoise = 0.01;
// Rounding to a clock's tick adds noise of 1/sqrt(12) ticks, even when the values are all equal.
constexpr double kNoisePerTick = 0.29;
// At four knees from zero the scale is within 3% of a logarithm.
constexpr double kKneesToLeastLevel = 4;
// A level within this many median absolute deviations of zero has no meaningful percentage. The
// scale is then linear over `kDeviationsPerKnee`, which makes a 5% threshold about one standard
// deviation.
constexpr double kDeviationsNearZero = 4;
constexpr double kDeviationsPerKnee = 30;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// While this runs, the samples' levels are still raw values.
LogScale choose_scale(const Samples& samples) {
  if (std::ranges::all_of(samples.runs, [](const LevelSample& run) { return run.level > 0; })) {
    return {};
  }
  std::vector<double> deviations;
  double least_value = kInfinity;
  for (const LevelSample& run : samples.runs) {
    const double deviation = std::abs(run.level - samples.builds[run.index].median);
    if (deviation > 0) deviations.push_back(deviation);
    if (run.level != 0) least_value = std::min(least_value, std::abs(run.level));
  }
  if (deviations.empty()) {
    return LogScale(least_value == kInfinity ? 1 : least_value / kKneesToLeastLevel);
  }
  const double deviation = median_of(deviations);
  double least_level = kInfinity;
  for (const SampledBuild& build : samples.builds) {
    least_level = std::min(least_level, std::abs(build.median));
  }
  return LogScale(least_level > kDeviationsNearZero * deviation ? least_level / kKneesToLeastLevel
                                                                : kDeviationsPerKnee * deviation);
}

// The smallest non-zero difference between successive runs of one build.
double finest_tick(const Samples& samples) {
  std::vector<std::optional<double>> previous(samples.builds.size());
  double tick = kInfinity;
  for (const LevelSample& run : samples.runs) {
    const double difference = std::abs(run.level - previous[run.index].value_or(run.level));
    if (difference > 0) tick = std::min(tick, difference);
    previous[run.index] = run.level;
  }
  return tick;
}

double widest_spread(const Samples& samples) {
  struct Extremes {
    std::size_t machine = 0;
    double lowest = kInfinity;
    double highest = -kInfinity;
  };
  std::vector<Extremes> builds(samples.builds.size());
  double spread = 0;
  for (const LevelSample& run : samples.runs) {
    Extremes& seen = builds[run.index];
    if (seen.machine != run.moment.machine) seen = {run.moment.machine};
    seen.lowest = std::min(seen.lowest, run.level);
    seen.highest = std::max(seen.highest, run.level);
    spread = std::max(spread, seen.highest - seen.lowest);
  }
  return spread;
}

Samples gather(const Timeline& timeline, std::size_t metric) {
  Samples samples;
  samples.runs.reserve(timeline.runs.size());
  std::vector<std::vector<double>> values(timeline.positions.size());
  for (const TimedRun& timed : timeline.runs) {
    const Observation observation = timed.observation(metric);
    if (observation.kind != Observation::Kind::Value) continue;
    samples.runs.push_back({timed.index, *observation.value, timed.moment});
    values[timed.index].push_back(*observation.value);
  }
  std::vector<std::size_t> renumbered(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index].empty()) continue;
    renumbered[index] = samples.builds.size();
    samples.builds.push_back({timeline.positions[index], static_cast<int>(values[index].size()),
                              median_of(values[index]), timeline.files_read[index]});
  }
  for (LevelSample& run : samples.runs) run.index = renumbered[run.index];
  return samples;
}

}  // namespace

Timeline make_timeline(const Search& search) {
  Timeline timeline;
  std::set<Position> seen;
  Moment now;
  for (const JobEvidence& job : search.jobs) {
    const std::size_t known = seen.size();
    for (const ObservedRound& round : job.rounds) {
      for (const ObservedRun& run : round) seen.insert(run.position);
    }
    std::map<Position, int> first_ages;
    now.time += kPauseBetweenJobs + (seen.size() > known ? build_pause(search) : 0);
    for (const ObservedRound& round : job.rounds) {
      for (const ObservedRun& run : round) {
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
  std::vector<std::optional<std::uint64_t>>& files = timeline.files_read;
  files.resize(seen.size());
  for (TimedRun& timed : timeline.runs) {
    const auto found = std::ranges::lower_bound(timeline.positions, timed.run->position);
    timed.index = static_cast<std::size_t>(found - timeline.positions.begin());
    if (!files[timed.index]) files[timed.index] = timed.run->files_read;
  }
  if (files.empty() || !files.front() || !files.back() || files.front() == files.back()) {
    std::ranges::fill(files, std::nullopt);
  }
  return timeline;
}

double LogScale::to_level(double value) const {
  if (knee_ == 0) return std::log(value);
  const double most = std::numeric_limits<double>::max();
  return std::asinh(std::clamp(value / knee_, -most, most));
}

double LogScale::to_value(double level) const {
  return knee_ == 0 ? std::exp(level) : knee_ * std::sinh(level);
}

Samples make_samples(const Timeline& timeline, std::size_t metric, double threshold) {
  Samples samples = gather(timeline, metric);
  samples.scale = choose_scale(samples);
  for (LevelSample& run : samples.runs) run.level = samples.scale.to_level(run.level);

  threshold = std::max(threshold, kMinThreshold);
  samples.rise = std::log1p(threshold);
  samples.fall = -std::log1p(-std::min(threshold, kLargestFall));

  samples.widest_spread = widest_spread(samples);
  const double tick = finest_tick(samples);
  samples.exact = tick == kInfinity && samples.runs.size() > samples.builds.size();
  samples.least_noise = kNegligibleNoise * samples.rise;
  if (tick != kInfinity) {
    // One glitch in an otherwise exact count is not a clock tick, so the threshold caps this.
    samples.least_noise = std::clamp(kNoisePerTick * tick, samples.least_noise, samples.rise);
  }
  return samples;
}

}  // namespace perfsheriff::bisection
