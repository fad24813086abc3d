#include "bot/analysis/bisect/samples.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

// A threshold of zero would leave no scale to measure by; this one is as good.
constexpr double kLeastThreshold = 1e-4;
// A fall of 100% is infinitely far on a logarithmic scale.
constexpr double kLargestFall = 0.99;
// Noise of this share of the threshold is as good as none, and keeps the algebra well conditioned.
constexpr double kNegligibleNoise = 0.01;
// Rounding to a clock's tick adds noise of 1/sqrt(12) ticks, which equal readings hide.
constexpr double kNoisePerTick = 0.29;
// At four knees from zero the scale is within 3% of a logarithm.
constexpr double kKneesToLeastLevel = 4;
// A level within this many median deviations of zero has no meaningful percentage. The scale is
// then straight over `kDeviationsPerKnee`, which makes a 5% threshold about one deviation.
constexpr double kDeviationsNearZero = 4;
constexpr double kDeviationsPerKnee = 30;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// While this runs, the samples' levels are still raw values.
Scale choose_scale(const Samples& samples) {
  if (std::ranges::all_of(samples.runs, [](const Sample& run) { return run.level > 0; })) return {};
  std::vector<double> deviations;
  double least_value = kInfinity;
  for (const Sample& run : samples.runs) {
    const double deviation = std::abs(run.level - samples.builds[run.index].median);
    if (deviation > 0) deviations.push_back(deviation);
    if (run.level != 0) least_value = std::min(least_value, std::abs(run.level));
  }
  if (deviations.empty()) {
    return Scale(least_value == kInfinity ? 1 : least_value / kKneesToLeastLevel);
  }
  const double deviation = median_of(deviations);
  double least_level = kInfinity;
  for (const SampledBuild& build : samples.builds) {
    least_level = std::min(least_level, std::abs(build.median));
  }
  return Scale(least_level > kDeviationsNearZero * deviation ? least_level / kKneesToLeastLevel
                                                             : kDeviationsPerKnee * deviation);
}

// The least difference between successive runs of one build, other than none.
double finest_tick(const Samples& samples) {
  std::vector<std::optional<double>> previous(samples.builds.size());
  double tick = kInfinity;
  for (const Sample& run : samples.runs) {
    const double difference = std::abs(run.level - previous[run.index].value_or(run.level));
    if (difference > 0) tick = std::min(tick, difference);
    previous[run.index] = run.level;
  }
  return tick;
}

Samples gather(const Timeline& timeline, std::size_t metric) {
  Samples samples;
  samples.runs.reserve(timeline.runs.size());
  std::vector<std::vector<double>> values(timeline.positions.size());
  for (const TimedRun& timed : timeline.runs) {
    const Reading reading = timed.reading(metric);
    if (reading.kind != Reading::Kind::Value) continue;
    samples.runs.push_back({timed.index, *reading.value, timed.moment});
    values[timed.index].push_back(*reading.value);
  }
  std::vector<std::size_t> renumbered(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index].empty()) continue;
    renumbered[index] = samples.builds.size();
    samples.builds.push_back({timeline.positions[index], static_cast<int>(values[index].size()),
                              median_of(values[index])});
  }
  for (Sample& run : samples.runs) run.index = renumbered[run.index];
  return samples;
}

}  // namespace

double Scale::to_level(double value) const {
  if (knee_ == 0) return std::log(value);
  const double most = std::numeric_limits<double>::max();
  return std::asinh(std::clamp(value / knee_, -most, most));
}

double Scale::to_value(double level) const {
  return knee_ == 0 ? std::exp(level) : knee_ * std::sinh(level);
}

Samples samples_of(const Timeline& timeline, std::size_t metric, double threshold) {
  Samples samples = gather(timeline, metric);
  samples.scale = choose_scale(samples);
  for (Sample& run : samples.runs) run.level = samples.scale.to_level(run.level);

  threshold = std::max(threshold, kLeastThreshold);
  samples.rise = std::log1p(threshold);
  samples.fall = -std::log1p(-std::min(threshold, kLargestFall));

  const double tick = finest_tick(samples);
  samples.exact = tick == kInfinity && samples.runs.size() > samples.builds.size();
  samples.least_noise = kNegligibleNoise * samples.rise;
  if (tick != kInfinity) {
    // One glitch in an otherwise exact count is no tick, so the threshold bounds this.
    samples.least_noise = std::clamp(kNoisePerTick * tick, samples.least_noise, samples.rise);
  }
  return samples;
}

}  // namespace perfsheriff::bisection
