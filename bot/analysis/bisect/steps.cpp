#include "bot/analysis/bisect/steps.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "bot/analysis/bisect/background.h"
#include "bot/analysis/bisect/explanations.h"

namespace perfsheriff::bisection {
namespace {

// Whether a step right at the threshold passes it could be asked for ever. Once its size is known
// to this share of the threshold, the estimate is more and more taken at its word.
constexpr double kPreciseEnough = 0.25;
constexpr double kNegligibleWeight = 1e-6;

struct Account {
  const NoiseFit* fit;
  Background background;
  std::vector<Explanation> explanations;
};

double chance_beyond(double size, double deviation, double bound) {
  const double unit = std::numbers::sqrt2 * deviation;
  return (std::erfc((bound - size) / unit) + std::erfc((bound + size) / unit)) / 2;
}

// The covariance of two differences of levels. These ranges count builds, not commits.
double covariance_of(const Matrix& levels, Range a, Range b) {
  return levels(a.bad, b.bad) - levels(a.bad, b.good) - levels(a.good, b.bad) +
         levels(a.good, b.good);
}

Estimate difference_across(const Account& account, Range builds) {
  const NoiseFit& fit = *account.fit;
  return {fit.levels[builds.bad] - fit.levels[builds.good],
          covariance_of(fit.covariance, builds, builds) + account.background.variance_across(0)};
}

Differences differences_of(const NoiseFit& fit) {
  const std::size_t gaps = fit.levels.size() - 1;
  Differences result{std::vector<double>(gaps), Matrix(gaps, gaps), fit.log_evidence};
  for (std::size_t gap = 0; gap < gaps; ++gap) {
    result.values[gap] = fit.levels[gap + 1] - fit.levels[gap];
    for (std::size_t other = 0; other < gaps; ++other) {
      result.covariance(gap, other) =
          covariance_of(fit.covariance, {gap, gap + 1}, {other, other + 1});
    }
  }
  return result;
}

std::vector<double> shares_of(const Samples& samples) {
  const auto& builds = samples.builds;
  const auto commits = static_cast<double>(builds.back().position - builds.front().position);
  std::vector<double> shares;
  for (std::size_t build = 1; build < builds.size(); ++build) {
    shares.push_back(static_cast<double>(builds[build].position - builds[build - 1].position) /
                     commits);
  }
  return shares;
}

// The mean and variance of a weighted mixture of estimates.
class Blend {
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

void add_step(StepBelief& belief, double weight, const Cause& step, double threshold) {
  const double deviation = std::sqrt(step.variance);
  const double hardened = deviation * std::min(1.0, deviation / (kPreciseEnough * threshold));
  belief.past_threshold += weight * chance_beyond(step.size, hardened, threshold);
  belief.past_half += weight * chance_beyond(step.size, deviation, threshold / 2);
}

Steps average(const Samples& samples, const std::vector<Account>& accounts,
              const std::vector<double>& shares, double top) {
  const std::size_t gaps = shares.size();
  double total = 0;
  for (const Account& account : accounts) {
    for (const Explanation& one : account.explanations) total += std::exp(one.log_weight - top);
  }
  Steps steps{.gaps = std::vector<StepBelief>(gaps)};
  std::vector<Blend> sizes(gaps);
  std::vector<Blend> measured(gaps);
  Blend overall;
  for (const Account& account : accounts) {
    double weight = 0;
    for (const Explanation& explanation : account.explanations) {
      const double chance = std::exp(explanation.log_weight - top) / total;
      weight += chance;
      if (chance < kNegligibleWeight) continue;
      for (const Cause& cause : explanation.causes()) {
        if (cause.id >= gaps) continue;
        add_step(steps.gaps[cause.id], chance, cause, samples.threshold_for(cause.size));
        sizes[cause.id].add(chance, {cause.size, cause.variance});
      }
    }
    const NoiseFit& fit = *account.fit;
    for (std::size_t gap = 0; gap < gaps; ++gap) {
      measured[gap].add(weight, difference_across(account, {gap, gap + 1}));
      steps.gaps[gap].noise_variance +=
          weight * covariance_of(fit.covariance, {gap, gap + 1}, {gap, gap + 1});
      steps.gaps[gap].background_variance +=
          weight * account.background.variance_across(shares[gap]);
    }
    overall.add(weight, difference_across(account, {0, gaps}));
    if (fit.steady) steps.steady += weight;
  }
  for (std::size_t gap = 0; gap < gaps; ++gap) {
    steps.gaps[gap].size = sizes[gap].estimate();
    steps.gaps[gap].measured = measured[gap].estimate();
  }
  steps.overall = overall.estimate();
  return steps;
}

}  // namespace

Steps find_steps(const Samples& samples, const std::vector<NoiseFit>& fits, double suspicion,
                 std::vector<double> hints) {
  const StepPrior prior{suspicion, samples.rise, shares_of(samples), std::move(hints)};
  const std::vector<double>& levels = fits.front().levels;
  const std::vector<Background> backgrounds =
      backgrounds_for(samples, levels.back() - levels.front(), suspicion);

  std::vector<Account> accounts;
  Explanation best{.log_weight = -std::numeric_limits<double>::infinity()};
  for (const NoiseFit& fit : fits) {
    const Differences measured = differences_of(fit);
    for (const Background& background : backgrounds) {
      Differences differences = measured;
      background.add_to(differences.covariance, prior.shares);
      differences.log_weight += std::log(background.prior);
      accounts.push_back(
          {&fit, background, explain(std::move(differences), fit.flukes, prior, best)});
      for (const Explanation& explanation : accounts.back().explanations) {
        if (explanation.log_weight > best.log_weight) best = explanation;
      }
    }
  }
  return average(samples, accounts, prior.shares, best.log_weight);
}

}  // namespace perfsheriff::bisection
