#include "bot/analysis/bisect/posterior.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <queue>
#include <unordered_set>
#include <vector>

#include "bot/analysis/bisect/matrix.h"
#include "bot/analysis/bisect/noise.h"
#include "bot/analysis/bisect/samples.h"

namespace perfsheriff::bisection {
namespace {

// A model of how builds differ when no single commit is to blame. It gives a prior covariance for
// the differences between neighbouring builds. Its three sizes are standard deviations.
struct Background {
  double prior = 0;
  double offset = 0;  // Of each build's own constant offset, as from code layout.
  // Of the sum of many small steps in either direction, over the whole range.
  double random_walk = 0;
  double creep = 0;  // Of a trend over the whole range.

  // `shares` has the fraction of the range's commits that lies in each interval.
  void add_to(Matrix& covariance, const std::vector<double>& shares) const;
  double variance_across(double share) const;
};

// Pairs of a prior probability and an offset, in thresholds. Whoever chose the threshold expects
// most builds to differ by far less. Larger offsets stay possible, and win once several builds
// scatter.
constexpr std::array<Background, 7> kOffsets{
    {{0.3, 0.12}, {0.35, 0.01}, {0.2, 0.25}, {0.11, 0.45}, {0.03, 0.7}, {0.003, 1.2}, {0.001, 2}}};
// Caps the unit of the offsets, since code layout does not depend on the threshold.
constexpr double kLargestUsualOffset = 0.025;
// Layout does not affect an exact metric. Its offsets only stand for steps too small to model.
constexpr double kExactOffsetShare = 0.1;
// The offset that accompanies a random walk or a creep.
constexpr double kTypicalOffset = 0.2;

constexpr double kRandomWalkPrior = 0.02;
constexpr double kRandomWalkThresholds = 1.5;
constexpr double kCreepPrior = 0.06;  // Relative to the prior of a single step.
constexpr double kMinCreepThresholds = 2;
// A creep may be the whole change from end to end, or about this part of it, beside steps. A model
// of only the whole would be uneven enough to swallow those steps.
constexpr double kPartialCreep = 0.3;
// A creep is uneven. This is the relative standard deviation of an interval's part of it.
constexpr double kCreepRoughness = 0.6;
// Steps belong to the background only while each is well under the threshold.
constexpr double kSmallStep = 0.25;

double Background::variance_across(double share) const {
  return 2 * square(offset) + square(random_walk) * share + square(kCreepRoughness * creep * share);
}

void Background::add_to(Matrix& covariance, const std::vector<double>& shares) const {
  for (std::size_t interval = 0; interval < shares.size(); ++interval) {
    covariance(interval, interval) += variance_across(shares[interval]);
    if (interval > 0) {
      // The build between two intervals adds its offset to one and subtracts it from the other.
      covariance(interval, interval - 1) -= square(offset);
      covariance(interval - 1, interval) -= square(offset);
    }
    if (creep == 0) continue;
    for (std::size_t other = 0; other < shares.size(); ++other) {
      covariance(interval, other) += square(creep) * shares[interval] * shares[other];
    }
  }
}

// `overall` is the measured change from end to end. `prior_odds` are the odds that the metric has
// changed at all.
std::vector<Background> backgrounds_for(const Samples& samples, double overall, double prior_odds) {
  const double threshold = samples.rise;
  const double unit =
      samples.exact ? kExactOffsetShare * threshold : std::min(threshold, kLargestUsualOffset);
  std::vector<Background> all(kOffsets.begin(), kOffsets.end());
  for (Background& background : all) background.offset *= unit;

  const auto commits =
      static_cast<double>(samples.builds.back().position - samples.builds.front().position);
  all.push_back({.prior = kRandomWalkPrior,
                 .offset = kTypicalOffset * unit,
                 .random_walk =
                     threshold * std::min(kRandomWalkThresholds, kSmallStep * std::sqrt(commits))});
  const double least_creep = kMinCreepThresholds * threshold;
  Background creep{.prior = kCreepPrior * prior_odds,
                   .offset = kTypicalOffset * unit,
                   .creep = std::min(std::max(std::abs(overall), least_creep),
                                     kSmallStep * threshold * commits)};
  if (kPartialCreep * creep.creep > least_creep) {
    creep.prior /= 2;
    all.emplace_back(creep).creep *= kPartialCreep;
  }
  all.push_back(creep);
  return all;
}

// One term of a hypothesis: a step in one interval, or an outlier build.
struct Term {
  // An interval's index. The outlier builds are numbered after the intervals.
  std::uint16_t id = 0;
  double size = 0;
  double variance = 0;
};

// A set of terms that explains the differences between neighbouring builds. Everything else is
// Gaussian, so its marginal likelihood has a closed form.
struct Hypothesis {
  // A range with more steps than this is better searched in parts.
  static constexpr std::size_t kMaxTerms = 16;

  double log_weight = 0;
  std::size_t count = 0;
  std::array<Term, kMaxTerms> slots{};

  std::span<const Term> terms() const { return {slots.data(), count}; }
};

struct StepPrior {
  double prior_odds = 1;  // The odds of a first step, anywhere in the range.
  double threshold = 0;
  std::vector<double> shares;  // For each interval, its fraction of the range's commits.
  // For each interval, the odds of a step that other metrics suggest.
  std::vector<double> shared_odds;
};

struct Differences {
  std::vector<double> values;  // Across each interval.
  Matrix covariance;           // From the noise and the background.
  double log_weight = 0;       // Of the noise fit and the background together.
};

// The factor on the prior odds for each further step in a range.
constexpr double kFurtherStep = 0.2;
// The prior on a step's size is uniform up to the threshold. Beyond it, the density falls as an
// inverse square on this scale, slowly enough to allow a hundredfold change.
constexpr double kUsualExcess = 0.05;
constexpr double kUsualExcessThresholds = 2;
// How far behind the best (in nats) a hypothesis may be for its neighbours to be tried, and for it
// to be kept.
constexpr double kWorthExpanding = 3.5;
constexpr double kWorthKeeping = 12;
constexpr int kMaxExpansions = 40;

double size_density(const Term& step, double threshold) {
  const double scale =
      std::max(kUsualExcess, kUsualExcessThresholds * threshold) + std::sqrt(step.variance);
  const double excess = std::max(0.0, std::abs(step.size) - threshold);
  return 1 / (2 * (threshold + scale) * square(1 + excess / scale));
}

// An unordered set of terms.
class TermSet {
 public:
  std::span<const std::uint16_t> ids() const { return {ids_.data(), count_}; }
  bool has(std::size_t id) const { return std::ranges::find(ids(), id) != ids().end(); }

  // Adds or removes one term. A full set stays as it is.
  TermSet toggled(std::size_t id) const {
    TermSet result = *this;
    const auto found = std::ranges::find(ids(), id);
    if (found != ids().end()) {
      result.ids_[static_cast<std::size_t>(found - ids().begin())] = ids_[--result.count_];
    } else if (count_ < ids_.size()) {
      result.ids_[result.count_++] = static_cast<std::uint16_t>(id);
    }
    return result;
  }

  std::uint64_t fingerprint() const {
    std::uint64_t sum = 0;
    for (const std::uint64_t id : ids()) {
      const std::uint64_t spread = (id + 1) * 0x9e3779b97f4a7c15U;
      sum += (spread ^ (spread >> 29U)) * (spread ^ (spread >> 41U));
    }
    return sum;
  }

 private:
  std::array<std::uint16_t, Hypothesis::kMaxTerms> ids_{};
  std::size_t count_ = 0;
};

// Scores a set of terms by its prior and its marginal likelihood, in a linear regression of the
// differences on those terms.
class ModelScorer {
 public:
  ModelScorer(Differences differences, const std::vector<OutlierBuild>& outliers,
              const StepPrior& prior)
      : outliers_(outliers), prior_(prior), intervals_(differences.values.size()) {
    Matrix& precision = differences.covariance;
    const double log_determinant = precision.invert();
    weighted_sums_ = precision.times(differences.values);
    base_ =
        differences.log_weight - (log_determinant + dot(weighted_sums_, differences.values)) / 2;

    const std::size_t terms = intervals_ + outliers.size();
    gram_ = Matrix(terms, terms);
    for (std::size_t interval = 0; interval < intervals_; ++interval) {
      std::ranges::copy(precision.row(interval), gram_.row(interval).begin());
    }
    for (std::size_t id = intervals_; id < terms; ++id) {
      const OutlierBuild& outlier = outliers[id - intervals_];
      for (std::size_t other = 0; other <= id; ++other) {
        gram_(id, other) = gram_(other, id) = across(outlier, gram_.row(other));
      }
      gram_(id, id) += 1 / outlier.variance;
      weighted_sums_.push_back(across(outlier, weighted_sums_) + outlier.shift / outlier.variance);
    }
  }

  Hypothesis score(const TermSet& set) {
    const std::span<const std::uint16_t> ids = set.ids();
    scratch_.reset(ids.size());
    for (std::size_t row = 0; row < ids.size(); ++row) {
      for (std::size_t column = 0; column < ids.size(); ++column) {
        scratch_(row, column) = gram_(ids[row], ids[column]);
      }
    }
    Hypothesis result{.log_weight = base_ - scratch_.invert() / 2, .count = ids.size()};
    for (std::size_t row = 0; row < ids.size(); ++row) {
      Term& term = result.slots[row] = {.id = ids[row], .variance = scratch_(row, row)};
      for (std::size_t column = 0; column < ids.size(); ++column) {
        term.size += scratch_(row, column) * weighted_sums_[ids[column]];
      }
      result.log_weight += term.size * weighted_sums_[term.id] / 2;
    }
    result.log_weight += log_prior(result);
    return result;
  }

 private:
  // An outlier build raises the difference before it, and lowers the one after it.
  double across(const OutlierBuild& outlier, std::span<const double> by_interval) const {
    return (outlier.build > 0 ? by_interval[outlier.build - 1] : 0) -
           (outlier.build < intervals_ ? by_interval[outlier.build] : 0);
  }

  double log_prior(const Hypothesis& hypothesis) const {
    constexpr double kRootOfTwoPi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;
    double log_odds = 0;
    double odds = 1;
    int own_steps = 0;
    for (const Term& term : hypothesis.terms()) {
      if (term.id >= intervals_) {
        const OutlierBuild& outlier = outliers_[term.id - intervals_];
        log_odds += outlier.log_odds - square(outlier.shift) / outlier.variance / 2;
        odds /= std::sqrt(outlier.variance);
        continue;
      }
      odds *= kRootOfTwoPi * size_density(term, prior_.threshold);
      const double share = prior_.shares[term.id];
      if (prior_.shared_odds[term.id] > 0) {
        odds *= prior_.shared_odds[term.id] + prior_.prior_odds * share;
      } else {
        ++own_steps;
        odds *= share * (own_steps == 1 ? prior_.prior_odds : kFurtherStep * own_steps);
      }
    }
    return log_odds + std::log(odds);
  }

  const std::vector<OutlierBuild>& outliers_;
  const StepPrior& prior_;
  std::size_t intervals_;
  double base_ = 0;
  Matrix gram_;
  std::vector<double> weighted_sums_;
  Matrix scratch_;
};

// The neighbours of a set have one term more or less, a step moved to the next interval, or an
// outlier build in place of the steps around it.
void visit_neighbours(const TermSet& set, std::size_t intervals,
                      const std::vector<OutlierBuild>& outliers, const auto& visit) {
  for (std::size_t id = 0; id < intervals + outliers.size(); ++id) visit(set.toggled(id));
  for (std::size_t interval = 1; interval < intervals; ++interval) {
    if (set.has(interval - 1) || set.has(interval)) {
      visit(set.toggled(interval - 1).toggled(interval));
    }
  }
  for (std::size_t index = 0; index < outliers.size(); ++index) {
    const std::size_t build = outliers[index].build;
    const bool step_before = build > 0 && set.has(build - 1);
    const bool step_after = build < intervals && set.has(build);
    if (!step_before && !step_after) continue;
    const TermSet with = set.toggled(intervals + index);
    if (step_before) visit(with.toggled(build - 1));
    if (step_after) visit(with.toggled(build));
    if (build > 0 && build < intervals) visit(with.toggled(build - 1).toggled(build));
  }
}

// Best-first search for the likely hypotheses under one noise fit and one background. It starts
// from the empty set and from the steps of `best`, the best hypothesis under any model so far. It
// returns those that come near the best.
std::vector<Hypothesis> search_hypotheses(Differences differences,
                                          const std::vector<OutlierBuild>& outliers,
                                          const StepPrior& prior, const Hypothesis& best) {
  const std::size_t intervals = differences.values.size();
  ModelScorer scorer(std::move(differences), outliers, prior);

  struct SearchNode {
    double log_weight;
    TermSet set;
    bool operator<(const SearchNode& other) const { return log_weight < other.log_weight; }
  };
  std::priority_queue<SearchNode> frontier;
  std::unordered_set<std::uint64_t> seen;
  std::vector<Hypothesis> kept;
  double top = best.log_weight;
  const auto visit = [&](const TermSet& set) {
    if (!seen.insert(set.fingerprint()).second) return;
    const Hypothesis hypothesis = scorer.score(set);
    top = std::max(top, hypothesis.log_weight);
    frontier.push({hypothesis.log_weight, set});
    if (hypothesis.log_weight > top - kWorthKeeping) kept.push_back(hypothesis);
  };

  TermSet start;
  visit(start);
  for (const Term& term : best.terms()) {
    if (term.id < intervals) start = start.toggled(term.id);
  }
  visit(start);
  double climbed = -std::numeric_limits<double>::infinity();
  for (int expansions = 0; expansions < kMaxExpansions && !frontier.empty(); ++expansions) {
    const SearchNode node = frontier.top();
    frontier.pop();
    if (node.log_weight <= climbed && node.log_weight < top - kWorthExpanding) break;
    climbed = std::max(climbed, node.log_weight);
    visit_neighbours(node.set, intervals, outliers, visit);
  }
  return kept;
}

// No number of runs decides whether a step right at the threshold passes it. So once its standard
// error is below this fraction of the threshold, the error is shrunk further, and the estimate
// decides.
constexpr double kPreciseEnough = 0.25;
constexpr double kNegligibleWeight = 1e-6;

// A noise fit and a background, with the likely hypotheses under them.
struct NoiseModel {
  const NoiseFit* fit;
  Background background;
  std::vector<Hypothesis> hypotheses;
};

double probability_beyond(double size, double deviation, double bound) {
  const double unit = std::numbers::sqrt2 * deviation;
  return (std::erfc((bound - size) / unit) + std::erfc((bound + size) / unit)) / 2;
}

// The covariance of two differences of levels. These ranges count builds, not commits.
double covariance_of(const Matrix& levels, Range a, Range b) {
  return levels(a.bad, b.bad) - levels(a.bad, b.good) - levels(a.good, b.bad) +
         levels(a.good, b.good);
}

Estimate difference_across(const NoiseModel& model, Range builds) {
  const NoiseFit& fit = *model.fit;
  return {fit.levels[builds.bad] - fit.levels[builds.good],
          covariance_of(fit.covariance, builds, builds) + model.background.variance_across(0)};
}

Differences differences_of(const NoiseFit& fit) {
  const std::size_t intervals = fit.levels.size() - 1;
  Differences result{std::vector<double>(intervals), Matrix(intervals, intervals),
                     fit.log_evidence};
  for (std::size_t interval = 0; interval < intervals; ++interval) {
    result.values[interval] = fit.levels[interval + 1] - fit.levels[interval];
    for (std::size_t other = 0; other < intervals; ++other) {
      result.covariance(interval, other) =
          covariance_of(fit.covariance, {interval, interval + 1}, {other, other + 1});
    }
  }
  return result;
}

// The factor on the prior of any change between two builds whose runs read identical files. It
// pools their runs, since both then measure one level. It is not zero, so that enough runs can
// still show a change that the hash misses, such as a file's mere existence.
constexpr double kSameFilesFactor = 1e-3;

std::vector<double> shares_of(const Samples& samples) {
  const auto& builds = samples.builds;
  const auto commits = static_cast<double>(builds.back().position - builds.front().position);
  std::vector<double> shares;
  for (std::size_t build = 1; build < builds.size(); ++build) {
    shares.push_back(static_cast<double>(builds[build].position - builds[build - 1].position) /
                     commits);
    const auto& files = builds[build].files_read;
    if (files && files == builds[build - 1].files_read) shares.back() *= kSameFilesFactor;
  }
  return shares;
}

// The mean and variance of a weighted mixture of estimates.
class MixtureMoments {
 public:
  void add(double weight, Estimate estimate) {
    if (weight <= 0) return;
    weight_ += weight;
    const double distance = estimate.mean - mean_;
    mean_ += distance * weight / weight_;
    squares_ += weight * (estimate.variance + distance * (estimate.mean - mean_));
  }
  double weight() const { return weight_; }
  Estimate estimate() const { return {mean_, weight_ > 0 ? squares_ / weight_ : 0}; }

 private:
  double weight_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

void add_step(StepPosterior& inferred, double weight, const Term& step, double threshold) {
  const double deviation = std::sqrt(step.variance);
  const double shrunk = deviation * std::min(1.0, deviation / (kPreciseEnough * threshold));
  inferred.past_threshold += weight * probability_beyond(step.size, shrunk, threshold);
  inferred.past_half += weight * probability_beyond(step.size, deviation, threshold / 2);
}

ChangePointPosterior average(const Samples& samples, const std::vector<NoiseModel>& models,
                             const std::vector<double>& shares, double top) {
  const std::size_t intervals = shares.size();
  double total = 0;
  for (const NoiseModel& model : models) {
    for (const Hypothesis& one : model.hypotheses) total += std::exp(one.log_weight - top);
  }
  ChangePointPosterior steps{.intervals = std::vector<StepPosterior>(intervals)};
  std::vector<MixtureMoments> sizes(intervals);
  std::vector<MixtureMoments> measured(intervals);
  MixtureMoments overall;
  for (const NoiseModel& model : models) {
    double weight = 0;
    for (const Hypothesis& hypothesis : model.hypotheses) {
      const double chance = std::exp(hypothesis.log_weight - top) / total;
      weight += chance;
      if (chance < kNegligibleWeight) continue;
      for (const Term& term : hypothesis.terms()) {
        if (term.id >= intervals) continue;
        add_step(steps.intervals[term.id], chance, term, samples.threshold_for(term.size));
        sizes[term.id].add(chance, {term.size, term.variance});
      }
    }
    const NoiseFit& fit = *model.fit;
    for (std::size_t interval = 0; interval < intervals; ++interval) {
      measured[interval].add(weight, difference_across(model, {interval, interval + 1}));
      steps.intervals[interval].noise_variance +=
          weight *
          covariance_of(fit.covariance, {interval, interval + 1}, {interval, interval + 1});
      steps.intervals[interval].background_variance +=
          weight * model.background.variance_across(shares[interval]);
    }
    overall.add(weight, difference_across(model, {0, intervals}));
    if (fit.steady) steps.steady += weight;
  }
  for (std::size_t interval = 0; interval < intervals; ++interval) {
    steps.intervals[interval].size = sizes[interval].estimate();
    steps.intervals[interval].measured = measured[interval].estimate();
  }
  steps.overall = overall.estimate();
  return steps;
}

}  // namespace

ChangePointPosterior infer_change_points(const Samples& samples, const std::vector<NoiseFit>& fits,
                                         double prior_odds, std::vector<double> shared_odds) {
  const StepPrior prior{prior_odds, samples.rise, shares_of(samples), std::move(shared_odds)};
  const std::vector<double>& levels = fits.front().levels;
  const std::vector<Background> backgrounds =
      backgrounds_for(samples, levels.back() - levels.front(), prior_odds);

  std::vector<NoiseModel> models;
  Hypothesis best{.log_weight = -std::numeric_limits<double>::infinity()};
  for (const NoiseFit& fit : fits) {
    const Differences measured = differences_of(fit);
    for (const Background& background : backgrounds) {
      Differences differences = measured;
      background.add_to(differences.covariance, prior.shares);
      differences.log_weight += std::log(background.prior);
      models.push_back(
          {&fit, background, search_hypotheses(std::move(differences), fit.outliers, prior, best)});
      for (const Hypothesis& hypothesis : models.back().hypotheses) {
        if (hypothesis.log_weight > best.log_weight) best = hypothesis;
      }
    }
  }
  return average(samples, models, prior.shares, best.log_weight);
}

}  // namespace perfsheriff::bisection
