#include "bot/analysis/bisect/failures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

constexpr double kBrokenRate = 0.99;
// How often runs fail in sound builds, and in broken ones. Only where sound builds hardly ever
// fail can a commit be blamed for failures that come in just half the runs.
struct Regime {
  double sound;
  double broken;
  double prior;
};
constexpr std::array<Regime, 6> kRegimes{{{0.003, kBrokenRate, 0.6},
                                          {0.003, 0.55, 0.05},
                                          {0.05, kBrokenRate, 0.17},
                                          {0.2, kBrokenRate, 0.12},
                                          {0.45, kBrokenRate, 0.05},
                                          {0.7, kBrokenRate, 0.01}}};
// Far more changes are in a level than from working to broken.
constexpr double kFailureSuspicion = 0.1;
// The chance that a build is broken for a passing reason, and mended before the end of the range.
constexpr double kPassingBreak = 0.01;
constexpr double kBothEndsBroken = 0.1;
// A build is given up as unreadable when its failures would come by chance less often than this.
constexpr double kUnlikelyStreak = 1e-3;
constexpr int kLongestStreak = 20;
// In fresh rounds, the broken side must fail alone this many times more than the sound one.
constexpr int kFreshLead = 4;
constexpr double kRunsToTell = 4;
// As a distance between levels, a failure outranks any slowdown.
constexpr double kSizeOfAFailure = 1e3;
// In units of one run's variance: some thirty runs of a build have said all that they can.
constexpr double kLastingVariance = 0.4;

bool is_failure(const Reading& reading) {
  return reading.kind == Reading::Kind::Failed || reading.kind == Reading::Kind::Timeout;
}

double log_sum(double left, double right) {
  return std::max(left, right) + std::log1p(std::exp(-std::abs(left - right)));
}

}  // namespace

double Failures::Tally::log_chance(double rate) const {
  return failures * std::log(rate) + values * std::log1p(-rate);
}

Failures::Failures(const Timeline& timeline, std::size_t metric)
    : timeline_(timeline), metric_(metric) {
  for (const Position position : timeline.positions) tallies_.push_back({position});
  for (const TimedRun& run : timeline.runs) {
    const Reading reading = run.reading(metric);
    Tally& tally = tallies_[run.index];
    if (reading.kind == Reading::Kind::Value) ++tally.values;
    if (is_failure(reading)) ++tally.failures;
    if (reading.kind == Reading::Kind::Timeout) ++tally.timeouts;
  }
}

bool Failures::any() const {
  return std::ranges::any_of(tallies_, [](const Tally& tally) { return tally.failures > 0; });
}

std::set<Position> Failures::unreadable() const {
  double failures = 1;  // Laplace's rule, over the builds that are known to be sound.
  double runs = 2;
  for (const Tally& tally : tallies_) {
    if (tally.values == 0) continue;
    failures += tally.failures;
    runs += tally.runs();
  }
  std::set<Position> positions;
  for (const Tally& tally : tallies_) {
    if (tally.values > 0) continue;
    if (tally.failures == 0 || tally.failures >= kLongestStreak ||
        std::pow(failures / runs, tally.failures) < kUnlikelyStreak) {
      positions.insert(tally.position);
    }
  }
  return positions;
}

// The log chance of the runs of the first so many builds in `told`, were they all to fail at
// `rate`.
std::vector<double> Failures::log_chances(const std::vector<std::size_t>& told, double rate) const {
  std::vector<double> sums{0};
  for (const std::size_t index : told) {
    double chance = tallies_[index].log_chance(rate);
    if (index != told.front() && index != told.back()) {
      chance = log_sum(chance, std::log(kPassingBreak) + tallies_[index].log_chance(kBrokenRate));
    }
    sums.push_back(sums.back() + chance);
  }
  return sums;
}

// For each gap between the builds in `told`, the chance that all builds on one side are broken.
std::vector<double> Failures::guilts(const std::vector<std::size_t>& told, double suspicion) const {
  const auto commits =
      static_cast<double>(tallies_[told.back()].position - tallies_[told.front()].position);
  std::vector<double> weights(told.size() - 1, std::numeric_limits<double>::lowest());
  double total = std::log(kBothEndsBroken * suspicion) + log_chances(told, kBrokenRate).back();
  for (const Regime& regime : kRegimes) {
    const std::vector<double> sound = log_chances(told, regime.sound);
    const std::vector<double> broken = log_chances(told, regime.broken);
    total = log_sum(total, std::log(regime.prior) + sound.back());
    for (std::size_t cut = 1; cut < told.size(); ++cut) {
      const Range range{tallies_[told[cut - 1]].position, tallies_[told[cut]].position};
      const double share = static_cast<double>(range.candidates()) / commits;
      // The build beside the cut is truly sound: a passing break there would be another cut.
      const double breaks = sound[cut - 1] + tallies_[told[cut - 1]].log_chance(regime.sound) +
                            broken.back() - broken[cut];
      const double mends = broken[cut] + tallies_[told[cut]].log_chance(regime.sound) +
                           sound.back() - sound[cut + 1];
      const double weight = std::log(regime.prior * suspicion * share) + log_sum(breaks, mends);
      weights[cut - 1] = log_sum(weights[cut - 1], weight);
      total = log_sum(total, weight);
    }
  }
  for (double& weight : weights) weight = std::exp(weight - total);
  return weights;
}

void Failures::check(Gap& gap, std::size_t sound, std::size_t broken) const {
  int lead = 0;
  for (const Pairing& round : fresh_rounds(timeline_.runs, sound, broken)) {
    ++gap.fresh_rounds;
    if (is_failure(timeline_.runs[round.after].reading(metric_))) ++lead;
    if (is_failure(timeline_.runs[round.before].reading(metric_))) --lead;
  }
  gap.confirmed = lead >= kFreshLead;
}

std::optional<double> Failures::median_reading(std::size_t index, Reading::Kind kind) const {
  std::vector<double> values;
  for (const TimedRun& run : timeline_.runs) {
    const Reading reading = run.reading(metric_);
    if (run.index == index && reading.kind == kind && reading.value) {
      values.push_back(*reading.value);
    }
  }
  return values.empty() ? std::nullopt : std::optional(median_of(values));
}

Change Failures::change_between(std::size_t before, std::size_t after) const {
  const Tally& old = tallies_[before];
  const Tally& now = tallies_[after];
  Change change{.metric = metric_, .kind = Change::Kind::StartsFailing};
  if (old.failures * now.runs() > now.failures * old.runs()) {
    change.kind = Change::Kind::StopsFailing;
    change.after = median_reading(after, Reading::Kind::Value);
    return change;
  }
  change.before = median_reading(before, Reading::Kind::Value);
  if (2 * now.timeouts <= now.failures) return change;
  change.kind = Change::Kind::StartsTimingOut;
  const std::optional<double> least = median_reading(after, Reading::Kind::Timeout);
  if (least && change.before && *change.before > 0 && *least > *change.before) {
    change.fraction = change.low = *least / *change.before - 1;
  }
  return change;
}

Track Failures::track(const Court& court) const {
  // A failing build always runs beside another, so that an outage shows as one.
  Track track{.metric = metric_, .steady = false};
  std::vector<std::size_t> told;
  for (std::size_t index = 0; index < tallies_.size(); ++index) {
    if (tallies_[index].runs() == 0) {
      track.blind.insert(tallies_[index].position);
    } else {
      told.push_back(index);
      track.runs.push_back(tallies_[index].runs());
    }
  }
  if (told.size() < 2) return track;
  const std::vector<double> chances = guilts(told, kFailureSuspicion * court.suspicion());
  for (std::size_t at = 0; at < chances.size(); ++at) {
    Gap gap{.range = {tallies_[told[at]].position, tallies_[told[at + 1]].position},
            .guilt = chances[at],
            .certainty = chances[at],
            .size = kSizeOfAFailure,
            .noise_variance = 1.0 / track.runs[at] + 1.0 / track.runs[at + 1],
            .lasting_variance = kLastingVariance,
            .runs_to_tell = kRunsToTell};
    if (gap.guilt > kLikely) {
      gap.change = change_between(told[at], told[at + 1]);
      const bool mended = gap.change->kind == Change::Kind::StopsFailing;
      gap.harm = mended ? -gap.size : gap.size;
      check(gap, told[mended ? at + 1 : at], told[mended ? at : at + 1]);
    }
    track.gaps.push_back(gap);
  }
  return track;
}

}  // namespace perfsheriff::bisection
