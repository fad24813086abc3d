#include "bot/analysis/bisect/metric_models.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

constexpr double kInterval95 = 1.96;
constexpr double kInterval99 = 2.576;
// Fresh rounds confirm a step if their paired differences alone show it at about the one-sided 1%
// level, and at no less than half its size.
constexpr int kMinFreshRounds = 3;
constexpr int kMinFreshRoundsIfObvious = 2;
constexpr double kFreshDeviations = 2.3;
constexpr double kFreshShare = 0.5;
// A new build is classified once its two possible levels are this many standard errors apart.
constexpr double kClassifyingErrors = 4;
// Runs of different jobs are compared only if the machine is steady with this probability.
constexpr double kSurelySteady = 0.7;
// Ends that may differ by this many thresholds have not been shown to agree.
constexpr double kUnclearReach = 2;

// The lower 95% bound of the absolute size.
double lower_bound_95(Estimate size) {
  return std::abs(size.mean) - kInterval95 * std::sqrt(size.variance);
}

constexpr double kBrokenRate = 0.99;
// The failure rates of working and of broken builds. A commit can be blamed for failures in only
// half the runs only if working builds hardly ever fail.
struct FailureRates {
  double working;
  double broken;
  double prior;
};
constexpr std::array<FailureRates, 6> kFailureRates{{{0.003, kBrokenRate, 0.6},
                                                     {0.003, 0.55, 0.05},
                                                     {0.05, kBrokenRate, 0.17},
                                                     {0.2, kBrokenRate, 0.12},
                                                     {0.45, kBrokenRate, 0.05},
                                                     {0.7, kBrokenRate, 0.01}}};
// Scales the prior odds, since far more commits change a level than break a benchmark.
constexpr double kFailureOddsFactor = 0.1;
// The probability that a build is broken temporarily, and fixed before the end of the range.
constexpr double kTemporaryBreak = 0.01;
constexpr double kBothEndsBroken = 0.1;
// A build counts as unmeasurable when its failures would occur by chance less often than this.
constexpr double kUnlikelyStreak = 1e-3;
constexpr int kLongestStreak = 20;
// In fresh rounds, the broken side must fail this many more times than the working side.
constexpr int kFreshLead = 4;
constexpr double kRunsToClassify = 4;
// The log ratio that stands for a failure, so that it outranks any slowdown.
constexpr double kSizeOfAFailure = 1e3;
// In units of one run's variance. With it, more than about thirty runs of a build add nothing.
constexpr double kBackgroundVariance = 0.4;

bool is_failure(const Observation& observation) {
  return observation.kind == Observation::Kind::Failed ||
         observation.kind == Observation::Kind::Timeout;
}

double log_sum(double left, double right) {
  return std::max(left, right) + std::log1p(std::exp(-std::abs(left - right)));
}

}  // namespace

LevelModel::LevelModel(const Search& search, const Timeline& timeline, std::size_t metric,
                       std::set<Position> unmeasurable)
    : last_(search.last),
      metric_(metric),
      higher_is_better_(!search.better.empty() && search.better[metric] == Better::Higher),
      unmeasurable_(std::move(unmeasurable)),
      samples_(make_samples(timeline, metric, search.thresholds[metric])) {
  if (samples_.builds.size() < 2) return;
  if (!search.least_noise.empty() && search.least_noise[metric] > 0) {
    samples_.least_noise = std::max(samples_.least_noise, std::log1p(search.least_noise[metric]));
    samples_.exact = false;
  }
  samples_.known_noise = search.known_noise;
  fits_ = fit_noise(samples_);
  const auto [least, most] = std::ranges::minmax(fits_.front().levels);
  clarity_ = std::max(0.0, most - least - samples_.rise / 2) / std::sqrt(fits_.front().variance);
}

bool LevelModel::passes(double size) const {
  return perfsheriff::analysis::passes(size, samples_.threshold_for(size));
}

bool LevelModel::is_significant(Estimate size) const {
  return passes(size.mean) && lower_bound_95(size) >= samples_.threshold_for(size.mean) / 2;
}

EstimatedChange LevelModel::change_from(std::size_t build, Estimate size) const {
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

// A weighted paired test, which is valid however the machine drifts between rounds. The median of
// the raw differences must agree, in case the noise model is wrong.
void LevelModel::check(CommitInterval& interval, std::size_t index, double size) const {
  const NoiseFit& fit = fits_.front();
  std::vector<WeightedLevel> differences;
  std::vector<double> shares;  // Of the change, in each round's raw difference.
  double weight = 0;
  double sum = 0;
  for (const RunPair& round : fresh_rounds(samples_.runs, index, index + 1)) {
    const WeightedLevel& before = fit.runs[round.before];
    const WeightedLevel& after = fit.runs[round.after];
    const WeightedLevel& difference = differences.emplace_back(WeightedLevel{
        after.level - before.level, before.weight * after.weight / (before.weight + after.weight)});
    shares.push_back((samples_.runs[round.after].level - samples_.runs[round.before].level) / size);
    weight += difference.weight;
    sum += difference.weight * difference.level;
  }
  interval.fresh_rounds = static_cast<int>(differences.size());
  if (interval.fresh_rounds <
      (interval.is_obvious() ? kMinFreshRoundsIfObvious : kMinFreshRounds)) {
    return;
  }
  const double mean = sum / weight;
  double squares = 0;
  for (const WeightedLevel& one : differences) squares += one.weight * square(one.level - mean);
  const double variance = std::max(fit.variance, squares / (interval.fresh_rounds - 1)) / weight;
  // The median of two is their mean, which one disturbed run can carry.
  const double usual_share = shares.size() > 2 ? median_of(shares) : std::ranges::min(shares);
  interval.confirmed = std::min(mean / size, usual_share) >= kFreshShare &&
                       std::abs(mean) >= kFreshDeviations * std::sqrt(variance);
}

CommitInterval LevelModel::interval_at(std::size_t index, const StepPosterior& inferred) const {
  const SampledBuild& good = samples_.builds[index];
  const SampledBuild& bad = samples_.builds[index + 1];
  const double size = std::max(std::abs(inferred.size.mean), samples_.rise);
  CommitInterval interval{
      .range = {good.position, bad.position},
      .change_probability = std::min(inferred.past_threshold, inferred.past_half),
      .confidence = std::min(inferred.past_half, 1.0),
      .min_distance =
          lower_bound_95(inferred.measured) / samples_.threshold_for(inferred.measured.mean),
      .measured_harm = higher_is_better_ ? -inferred.measured.mean : inferred.measured.mean,
      .size = size,
      .would_harm = (inferred.size.mean < 0) == higher_is_better_,
      .noise_variance = inferred.noise_variance,
      .background_variance = inferred.background_variance,
      .runs_to_classify = fits_.front().variance * square(kClassifyingErrors / size),
      .largest_disturbance = samples_.widest_spread};
  Estimate step = inferred.size;
  if (samples_.exact) step.mean = fits_.front().levels[index + 1] - fits_.front().levels[index];
  if (interval.confidence > kLikely && passes(step.mean)) {
    interval.change = change_from(index, step);
    if (samples_.exact) interval.change->after = bad.median;
    interval.harm = higher_is_better_ ? -step.mean : step.mean;
    check(interval, index, step.mean);
  }
  return interval;
}

std::optional<EstimatedChange> LevelModel::remainder(const MetricPosterior& posterior) const {
  Estimate rest = steps_.overall;
  for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
    if (!posterior.intervals[index].attributed) continue;
    rest.mean -= steps_.intervals[index].size.mean;
    rest.variance += steps_.intervals[index].size.variance;
  }
  return is_significant(rest) ? std::optional(change_from(0, rest)) : std::nullopt;
}

std::vector<CommitInterval> LevelModel::infer_intervals(double prior_odds,
                                                        const std::vector<double>& shared_odds) {
  steps_ = infer_change_points(samples_, fits_, prior_odds, shared_odds);
  std::vector<CommitInterval> intervals;
  for (std::size_t index = 0; index < shared_odds.size(); ++index) {
    intervals.push_back(interval_at(index, steps_.intervals[index]));
    intervals.back().uses_shared_odds = shared_odds[index] > 0;
  }
  return intervals;
}

MetricPosterior LevelModel::posterior(const Attribution& attribution) {
  MetricPosterior posterior{.metric = metric_, .unmeasurable = unmeasurable_};
  const auto& builds = samples_.builds;
  const bool has_good = !builds.empty() && builds.front().position == 0;
  const bool has_bad = !builds.empty() && builds.back().position == last_;
  posterior.compares_ends = has_good && has_bad;
  posterior.needs_ends =
      (!has_good && !unmeasurable_.contains(0)) || (!has_bad && !unmeasurable_.contains(last_));
  if (fits_.empty()) return posterior;

  std::vector<double> shared_odds;
  for (std::size_t index = 1; index < builds.size(); ++index) {
    shared_odds.push_back(
        attribution.shared_odds({builds[index - 1].position, builds[index].position}));
  }
  posterior.intervals = infer_intervals(attribution.prior_odds(), shared_odds);
  if (std::ranges::any_of(posterior.intervals, [&](const CommitInterval& interval) {
        return attribution.should_lead(interval);
      })) {
    for (std::size_t index = 0; index < shared_odds.size(); ++index) {
      // A leader must not borrow evidence.
      if (attribution.should_lead(posterior.intervals[index])) shared_odds[index] = 0;
    }
    posterior.intervals = infer_intervals(attribution.prior_odds(), shared_odds);
  }
  for (const SampledBuild& build : builds) posterior.runs.push_back(build.runs);
  posterior.run_variance = fits_.front().variance;
  posterior.steady = steps_.steady > kSurelySteady;
  posterior.ends_differ = is_significant(steps_.overall);
  const double reach =
      std::abs(steps_.overall.mean) + kInterval95 * std::sqrt(steps_.overall.variance);
  posterior.too_noisy = reach > kUnclearReach * samples_.rise;
  return posterior;
}

double FailureModel::FailureCounts::log_likelihood(double rate) const {
  return failures * std::log(rate) + values * std::log1p(-rate);
}

FailureModel::FailureModel(const Timeline& timeline, std::size_t metric)
    : timeline_(timeline), metric_(metric) {
  for (const Position position : timeline.positions) counts_.push_back({position});
  for (const TimedRun& run : timeline.runs) {
    const Observation observation = run.observation(metric);
    FailureCounts& counts = counts_[run.index];
    if (observation.kind == Observation::Kind::Value) ++counts.values;
    if (is_failure(observation)) ++counts.failures;
    if (observation.kind == Observation::Kind::Timeout) ++counts.timeouts;
  }
}

bool FailureModel::any() const {
  return std::ranges::any_of(counts_,
                             [](const FailureCounts& counts) { return counts.failures > 0; });
}

std::set<Position> FailureModel::unmeasurable() const {
  double failures = 1;  // Laplace's rule of succession, over the builds that are known to work.
  double runs = 2;
  for (const FailureCounts& counts : counts_) {
    if (counts.values == 0) continue;
    failures += counts.failures;
    runs += counts.runs();
  }
  std::set<Position> positions;
  for (const FailureCounts& counts : counts_) {
    if (counts.values > 0) continue;
    if (counts.failures == 0 || counts.failures >= kLongestStreak ||
        std::pow(failures / runs, counts.failures) < kUnlikelyStreak) {
      positions.insert(counts.position);
    }
  }
  return positions;
}

// Item n is the log-likelihood of the runs of the first n builds in `observed`, if they fail at
// `rate`.
std::vector<double> FailureModel::log_likelihoods(const std::vector<std::size_t>& observed,
                                                  double rate) const {
  std::vector<double> sums{0};
  for (const std::size_t index : observed) {
    double term = counts_[index].log_likelihood(rate);
    if (index != observed.front() && index != observed.back()) {
      term = log_sum(term, std::log(kTemporaryBreak) + counts_[index].log_likelihood(kBrokenRate));
    }
    sums.push_back(sums.back() + term);
  }
  return sums;
}

// For each interval between the builds in `observed`, the probability that all builds on one side
// of it are broken.
std::vector<double> FailureModel::change_probabilities(const std::vector<std::size_t>& observed,
                                                       double prior_odds) const {
  const auto commits =
      static_cast<double>(counts_[observed.back()].position - counts_[observed.front()].position);
  std::vector<double> weights(observed.size() - 1, std::numeric_limits<double>::lowest());
  double total =
      std::log(kBothEndsBroken * prior_odds) + log_likelihoods(observed, kBrokenRate).back();
  for (const FailureRates& rates : kFailureRates) {
    const std::vector<double> working = log_likelihoods(observed, rates.working);
    const std::vector<double> broken = log_likelihoods(observed, rates.broken);
    total = log_sum(total, std::log(rates.prior) + working.back());
    for (std::size_t cut = 1; cut < observed.size(); ++cut) {
      const Range range{counts_[observed[cut - 1]].position, counts_[observed[cut]].position};
      const double share = static_cast<double>(range.candidates()) / commits;
      // The build next to the cut must really work: a temporary break there would be a different
      // cut.
      const double breaks = working[cut - 1] +
                            counts_[observed[cut - 1]].log_likelihood(rates.working) +
                            broken.back() - broken[cut];
      const double recovers = broken[cut] + counts_[observed[cut]].log_likelihood(rates.working) +
                              working.back() - working[cut + 1];
      const double weight = std::log(rates.prior * prior_odds * share) + log_sum(breaks, recovers);
      weights[cut - 1] = log_sum(weights[cut - 1], weight);
      total = log_sum(total, weight);
    }
  }
  for (double& weight : weights) weight = std::exp(weight - total);
  return weights;
}

void FailureModel::check(CommitInterval& interval, std::size_t working, std::size_t broken) const {
  int lead = 0;
  for (const RunPair& round : fresh_rounds(timeline_.runs, working, broken)) {
    ++interval.fresh_rounds;
    if (is_failure(timeline_.runs[round.after].observation(metric_))) ++lead;
    if (is_failure(timeline_.runs[round.before].observation(metric_))) --lead;
  }
  interval.confirmed = lead >= kFreshLead;
}

std::optional<double> FailureModel::median_value(std::size_t index, Observation::Kind kind) const {
  std::vector<double> values;
  for (const TimedRun& run : timeline_.runs) {
    const Observation observation = run.observation(metric_);
    if (run.index == index && observation.kind == kind && observation.value) {
      values.push_back(*observation.value);
    }
  }
  return values.empty() ? std::nullopt : std::optional(median_of(values));
}

EstimatedChange FailureModel::change_between(std::size_t before, std::size_t after) const {
  const FailureCounts& old = counts_[before];
  const FailureCounts& now = counts_[after];
  EstimatedChange change{.metric = metric_, .kind = EstimatedChange::Kind::StartsFailing};
  if (old.failures * now.runs() > now.failures * old.runs()) {
    change.kind = EstimatedChange::Kind::StopsFailing;
    change.after = median_value(after, Observation::Kind::Value);
    return change;
  }
  change.before = median_value(before, Observation::Kind::Value);
  if (2 * now.timeouts <= now.failures) return change;
  change.kind = EstimatedChange::Kind::StartsTimingOut;
  const std::optional<double> least = median_value(after, Observation::Kind::Timeout);
  if (least && change.before && *change.before > 0 && *least > *change.before) {
    change.fraction = change.low = *least / *change.before - 1;
  }
  return change;
}

MetricPosterior FailureModel::posterior(const Attribution& attribution) const {
  // Not `steady`: a failing build always runs beside another, so that an outage is recognised.
  MetricPosterior posterior{.metric = metric_, .steady = false};
  std::vector<std::size_t> observed;
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index].runs() == 0) {
      posterior.unmeasurable.insert(counts_[index].position);
    } else {
      observed.push_back(index);
      posterior.runs.push_back(counts_[index].runs());
    }
  }
  if (observed.size() < 2) return posterior;
  const std::vector<double> probabilities =
      change_probabilities(observed, kFailureOddsFactor * attribution.prior_odds());
  for (std::size_t at = 0; at < probabilities.size(); ++at) {
    CommitInterval interval{
        .range = {counts_[observed[at]].position, counts_[observed[at + 1]].position},
        .change_probability = probabilities[at],
        .confidence = probabilities[at],
        .size = kSizeOfAFailure,
        .noise_variance = 1.0 / posterior.runs[at] + 1.0 / posterior.runs[at + 1],
        .background_variance = kBackgroundVariance,
        .runs_to_classify = kRunsToClassify};
    if (interval.change_probability > kLikely) {
      interval.change = change_between(observed[at], observed[at + 1]);
      const bool recovered = interval.change->kind == EstimatedChange::Kind::StopsFailing;
      interval.harm = recovered ? -interval.size : interval.size;
      check(interval, observed[recovered ? at + 1 : at], observed[recovered ? at : at + 1]);
    }
    posterior.intervals.push_back(interval);
  }
  return posterior;
}

}  // namespace perfsheriff::bisection
