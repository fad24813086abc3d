#include "bot/analysis/bisect/levels.h"

#include <algorithm>
#include <cmath>

#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

constexpr double kInterval95 = 1.96;
constexpr double kInterval99 = 2.576;
// Fresh rounds confirm a step when, taken alone and only as differences within rounds, they show
// it at about the one-sided 1% level, and at no less than half its size.
constexpr int kLeastFreshRounds = 3;
constexpr int kLeastFreshRoundsIfObvious = 2;
constexpr double kFreshDeviations = 2.3;
constexpr double kFreshShare = 0.5;
// A new build is placed once the two levels that it may have are this many errors apart.
constexpr double kTellingDeviations = 4;
// A track steers by runs of different jobs only when drift is this unlikely.
constexpr double kSurelySteady = 0.7;
// Ends that may be this many thresholds apart have not been shown to agree.
constexpr double kUnclearReach = 2;

// The least that the size may be.
double surely(Estimate size) {
  return std::abs(size.mean) - kInterval95 * std::sqrt(size.variance);
}

}  // namespace

Levels::Levels(const Search& search, const Timeline& timeline, std::size_t metric,
               std::set<Position> unreadable)
    : last_(search.last),
      metric_(metric),
      higher_is_better_(!search.better.empty() && search.better[metric] == Better::Higher),
      unreadable_(std::move(unreadable)),
      samples_(samples_of(timeline, metric, search.thresholds[metric])) {
  if (samples_.builds.size() < 2) return;
  if (!search.least_noise.empty() && search.least_noise[metric] > 0) {
    samples_.least_noise = std::max(samples_.least_noise, std::log1p(search.least_noise[metric]));
    samples_.exact = false;
  }
  fits_ = fit_noise(samples_);
  const auto [least, most] = std::ranges::minmax(fits_.front().levels);
  clarity_ = std::max(0.0, most - least - samples_.rise / 2) / std::sqrt(fits_.front().variance);
}

bool Levels::passes(double size) const {
  return perfsheriff::passes(size, samples_.threshold_for(size));
}

Change Levels::change_from(std::size_t build, Estimate size) const {
  const double level = fits_.front().levels[build];
  const double before =
      samples_.exact ? samples_.builds[build].median : samples_.scale.to_value(level);
  const auto fraction_after = [&](double step) -> std::optional<double> {
    const double fraction = (samples_.scale.to_value(level + step) - before) / std::abs(before);
    return std::isfinite(fraction) ? std::optional(fraction) : std::nullopt;
  };
  const double margin = samples_.exact ? 0 : kInterval99 * std::sqrt(size.variance);
  return {.metric = metric_,
          .before = before,
          .after = samples_.scale.to_value(level + size.mean),
          .fraction = fraction_after(size.mean),
          .low = fraction_after(size.mean - margin),
          .high = fraction_after(size.mean + margin)};
}

// A weighted paired test, which holds however the machine drifts between rounds. The median of
// the differences as measured must agree, in case the noise was misread.
void Levels::check(Gap& gap, std::size_t index, double size) const {
  const NoiseFit& fit = fits_.front();
  std::vector<Weighted> differences;
  std::vector<double> raw;
  double weight = 0;
  double sum = 0;
  for (const Pairing& round : fresh_rounds(samples_.runs, index, index + 1)) {
    const Weighted& before = fit.runs[round.before];
    const Weighted& after = fit.runs[round.after];
    const Weighted& difference = differences.emplace_back(Weighted{
        after.level - before.level, before.weight * after.weight / (before.weight + after.weight)});
    raw.push_back(samples_.runs[round.after].level - samples_.runs[round.before].level);
    weight += difference.weight;
    sum += difference.weight * difference.level;
  }
  gap.fresh_rounds = static_cast<int>(differences.size());
  if (gap.fresh_rounds < (gap.is_obvious() ? kLeastFreshRoundsIfObvious : kLeastFreshRounds))
    return;
  const double mean = sum / weight;
  double squares = 0;
  for (const Weighted& one : differences) squares += one.weight * square(one.level - mean);
  const double variance = std::max(fit.variance, squares / (gap.fresh_rounds - 1)) / weight;
  gap.confirmed = std::min(mean / size, median_of(raw) / size) >= kFreshShare &&
                  std::abs(mean) >= kFreshDeviations * std::sqrt(variance);
}

Gap Levels::gap_at(std::size_t index, const StepBelief& belief) const {
  const SampledBuild& good = samples_.builds[index];
  const SampledBuild& bad = samples_.builds[index + 1];
  const double size = std::max(std::abs(belief.size.mean), samples_.rise);
  Gap gap{.range = {good.position, bad.position},
          .guilt = std::min(belief.past_threshold, belief.past_half),
          .certainty = std::min(belief.past_half, 1.0),
          .span = surely(belief.measured) / samples_.threshold_for(belief.measured.mean),
          .size = size,
          .would_harm = (belief.size.mean < 0) == higher_is_better_,
          .noise_variance = belief.noise_variance,
          .lasting_variance = belief.background_variance,
          .runs_to_tell = fits_.front().variance * square(kTellingDeviations / size)};
  Estimate step = belief.size;
  if (samples_.exact) step.mean = fits_.front().levels[index + 1] - fits_.front().levels[index];
  if (gap.certainty > kLikely && passes(step.mean)) {
    gap.change = change_from(index, step);
    if (samples_.exact) gap.change->after = bad.median;
    gap.harm = higher_is_better_ ? -step.mean : step.mean;
    check(gap, index, step.mean);
  }
  return gap;
}

std::optional<Change> Levels::remainder(const Track& track) const {
  Estimate rest = steps_.overall;
  for (std::size_t index = 0; index < track.gaps.size(); ++index) {
    if (!track.gaps[index].attributed) continue;
    rest.mean -= steps_.gaps[index].size.mean;
    rest.variance += steps_.gaps[index].size.variance;
  }
  if (!passes(rest.mean) || surely(rest) < samples_.threshold_for(rest.mean) / 2)
    return std::nullopt;
  return change_from(0, rest);
}

std::vector<Gap> Levels::weigh_gaps(double suspicion, const std::vector<double>& hints) {
  steps_ = find_steps(samples_, fits_, suspicion, hints);
  std::vector<Gap> gaps;
  for (std::size_t index = 0; index < hints.size(); ++index) {
    gaps.push_back(gap_at(index, steps_.gaps[index]));
    gaps.back().hinted = hints[index] > 0;
  }
  return gaps;
}

Track Levels::track(const Court& court) {
  Track track{.metric = metric_, .blind = unreadable_};
  const auto& builds = samples_.builds;
  const bool has_good = !builds.empty() && builds.front().position == 0;
  const bool has_bad = !builds.empty() && builds.back().position == last_;
  track.compares_ends = has_good && has_bad;
  track.needs_ends =
      (!has_good && !unreadable_.contains(0)) || (!has_bad && !unreadable_.contains(last_));
  if (fits_.empty()) return track;

  std::vector<double> hints;
  for (std::size_t index = 1; index < builds.size(); ++index) {
    hints.push_back(court.hint({builds[index - 1].position, builds[index].position}));
  }
  track.gaps = weigh_gaps(court.suspicion(), hints);
  if (std::ranges::any_of(track.gaps, [&](const Gap& gap) { return court.outshines(gap); })) {
    for (std::size_t index = 0; index < hints.size(); ++index) {
      if (court.outshines(track.gaps[index])) hints[index] = 0;  // A leader stands on its own.
    }
    track.gaps = weigh_gaps(court.suspicion(), hints);
  }
  for (const SampledBuild& build : builds) track.runs.push_back(build.runs);
  track.run_variance = fits_.front().variance;
  track.steady = steps_.steady > kSurelySteady;
  const double reach =
      std::abs(steps_.overall.mean) + kInterval95 * std::sqrt(steps_.overall.variance);
  track.too_noisy = reach > kUnclearReach * samples_.rise;
  return track;
}

}  // namespace perfsheriff::bisection
