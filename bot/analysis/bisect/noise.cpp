#include "bot/analysis/bisect/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "bot/analysis/bisect/disturbance.h"

namespace perfsheriff::bisection {
namespace {

struct DriftRate {
  double variance;  // Gained in one run's length, against the noise's.
  double prior;
};
// From a quiet laboratory to a machine that changes as much between two runs as within one.
constexpr std::array<DriftRate, 5> kDriftRates{
    {{0, 0.55}, {0.008, 0.15}, {0.05, 0.12}, {0.3, 0.12}, {2, 0.06}}};

// Accounts this far behind the best (in nats), or past this many, are not worth their time.
constexpr double kHopeless = 5;
constexpr std::size_t kMostFits = 4;
// A mixture has three more parameters, which need this many spare runs and cost evidence.
constexpr double kMixtureParameters = 3;
constexpr double kMixturePenalty = 1.5;
constexpr double kMixturePenaltyPerLogRun = 0.7;
// Steps of expectation-maximisation: from a plain fit, from another mixture, and of either, how
// many follow the one in which builds may change mode.
constexpr int kMixtureSteps = 7;
constexpr int kFurtherSteps = 4;
constexpr int kStepsAfterFlukes = 3;
// With disturbances that persist like this, a whole job can fall into one.
constexpr double kLastingDisturbance = 0.3;
// A variance estimated on f degrees of freedom is widened by 1 + this / f, which gives a normal
// about the 99% point of Student's t.
constexpr double kWidening = 3.5;
// Doubt about which runs were disturbed is taken to cost no more than this share of their worth.
constexpr double kMostLost = 0.7;
// A build's own scatter is believed over the pooled one as if that came from this many runs.
constexpr double kPooledRuns = 16;
// Shifts of fewer deviations blur into the noise, where a level has only one likely reading.
constexpr double kDistinctShift = 2.5;
constexpr double kShiftUncertainty = 0.15;
// Where no disturbance was seen yet, the next run may still be the first; and one that follows
// it, with this chance, the second. Their size is a guess: a tenth, or many deviations.
constexpr double kUnseenRepeats = 0.2;
constexpr double kUnseenShift = 0.1;
constexpr double kUnseenDeviations = 5;
constexpr double kLeastFlukeLogOdds = -8;

double count(const auto& items) { return static_cast<double>(items.size()); }

// One account in the making: the runs as weighed, and the least-squares answer to them.
class Fitting {
 public:
  Fitting(const Samples& samples, const DriftRate& drift) : samples_(&samples), drift_(drift) {
    runs_.reserve(samples.runs.size());
    for (const Sample& run : samples.runs) runs_.push_back({run.level, 1});
    solve();
  }

  double freedom() const { return count(samples_->runs) - count(samples_->builds); }

  NoiseFit plain() const {
    const double variance = plain_variance();
    const double misfit = dot(residuals_, residuals_) / variance +
                          count(runs_) * std::log(2 * std::numbers::pi * variance);
    NoiseFit fit = finish(-misfit / 2, variance, freedom(), 1);
    if (samples_->exact) return fit;
    for (std::size_t build = 0; build < samples_->builds.size(); ++build) {
      const double log_odds =
          (samples_->builds[build].runs - 1) * std::log(kUnseenRepeats) - std::log(freedom() + 2);
      if (log_odds < kLeastFlukeLogOdds) continue;
      fit.flukes.push_back(
          {build, log_odds, 0, square(kUnseenShift) + square(kUnseenDeviations) * variance});
    }
    return fit;
  }

  double skew() const {
    double sum = 0;
    for (const double residual : residuals_) sum += residual * square(residual);
    return sum;
  }

  // Begins a mixture from the plain fit.
  NoiseFit disturbed(double side) {
    noise_.emplace(*samples_, std::sqrt(plain_variance()), side);
    for (double& residual : residuals_) residual += noise_->rate() * noise_->shift();
    return refined(kMixtureSteps);
  }

  // The same, but taking each build's calmest run for its level, however many lie beyond it.
  NoiseFit disturbed_from_edge(double side) {
    noise_.emplace(*samples_, std::sqrt(plain_variance()), side);
    noise_->narrow();
    std::vector<double> edges(samples_->builds.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      double& edge = edges[samples_->runs[run].index];
      if (side * residuals_[run] < side * edge) edge = residuals_[run];
    }
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      residuals_[run] -= edges[samples_->runs[run].index];
    }
    return refined(kMixtureSteps);
  }

  // Goes on with the mixture that has been fitted, at another rate of drift.
  NoiseFit drifting(const DriftRate& drift) {
    drift_ = drift;
    return refined(kFurtherSteps);
  }

 private:
  NoiseFit refined(int steps) {
    for (int left = steps; left > 0; --left) {
      judge();
      if (left == kStepsAfterFlukes && take_likelier_readings()) judge();
      solve();
      noise_->refit(residuals_, judgements_, drift_cost_);
    }
    judge();
    double weight = 0;
    double lost = 0;
    for (const Judgement& judgement : judgements_) {
      weight += judgement.weight;
      lost += judgement.lost;
    }
    const double penalty = kMixturePenalty + kMixturePenaltyPerLogRun * std::log(count(runs_));
    NoiseFit fit = finish(noise_->log_chance(likelihoods_) - penalty, square(noise_->deviation()),
                          freedom() - kMixtureParameters, 1 - std::min(lost / weight, kMostLost));
    fit.flukes = other_readings();
    fit.disturbed_upwards = noise_->shift() > 0;
    fit.steady = fit.steady && noise_->persistence() < kLastingDisturbance;
    return fit;
  }

  void solve() {
    separation_ = separate(*samples_, runs_, drift_.variance);
    residuals_.resize(runs_.size());
    drift_cost_ = 0;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const double expected =
          separation_.levels[samples_->runs[run].index] + separation_.speed[run];
      residuals_[run] = samples_->runs[run].level - expected;
      drift_cost_ += runs_[run].weight * (runs_[run].level - expected) * separation_.speed[run];
    }
    drift_cost_ = std::max(drift_cost_, 0.0);
  }

  void judge() {
    likelihoods_ = noise_->likelihoods(residuals_);
    judgements_ = noise_->judge(residuals_, likelihoods_);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      runs_[run] = {samples_->runs[run].level - judgements_[run].correction,
                    judgements_[run].weight};
    }
  }

  double plain_variance() const {
    if (freedom() < 1) return square(kUnseenShift);
    const double squares = dot(residuals_, residuals_) + drift_cost_;
    return std::max(squares / freedom(), square(samples_->least_noise));
  }

  // Disturbances that go either way have no second mode, but may still have hit all of a few runs.
  std::vector<Fluke> scattered_readings() const {
    std::vector<Fluke> flukes;
    if (noise_->spread() < kDistinctShift * noise_->deviation()) return flukes;
    for (std::size_t build = 0; build < samples_->builds.size(); ++build) {
      const double log_odds = samples_->builds[build].runs * std::log(noise_->rate());
      if (log_odds >= kLeastFlukeLogOdds)
        flukes.push_back({build, log_odds, 0, square(noise_->spread())});
    }
    return flukes;
  }

  // For each build, the odds that its level is one shift away from where it was just judged.
  std::vector<Fluke> other_readings() const {
    std::vector<Fluke> flukes;
    if (std::abs(noise_->shift()) < kDistinctShift * noise_->deviation())
      return scattered_readings();
    const double fitted_chance = noise_->log_chance(likelihoods_);
    for (const double shift : {noise_->shift(), -noise_->shift()}) {
      const std::vector<Likelihood> shifted = noise_->likelihoods(residuals_, shift);
      const std::vector<double> chances = noise_->log_chances(likelihoods_, shifted);
      std::vector<double> weights(chances.size());
      std::vector<double> other_weights(chances.size());
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        weights[samples_->runs[run].index] += runs_[run].weight;
        other_weights[samples_->runs[run].index] += noise_->weight_of(shifted[run]);
      }
      for (std::size_t build = 0; build < chances.size(); ++build) {
        const double weight = weights[build];
        // Runs taken for disturbed ones fix the level more loosely, so more levels fit them.
        const double widening =
            std::min(weight / other_weights[build], square(shift / noise_->deviation()) * weight);
        const double log_odds = chances[build] - fitted_chance + std::log(widening) / 2;
        if (log_odds < kLeastFlukeLogOdds) continue;
        const double variance = square(noise_->deviation()) * (widening - 1) / weight;
        flukes.push_back(
            {build, log_odds, shift, std::max(variance, square(kShiftUncertainty * shift))});
      }
    }
    return flukes;
  }

  // Expectation-maximisation never crosses from one mode to the other by itself.
  bool take_likelier_readings() {
    bool moved = false;
    for (const Fluke& fluke : other_readings()) {
      if (fluke.log_odds <= 0) continue;
      moved = true;
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (samples_->runs[run].index == fluke.build) residuals_[run] += fluke.shift;
      }
    }
    return moved;
  }

  // A commit can make a benchmark noisier, and the pooled variance would then flatter its builds.
  void widen_noisy_builds(NoiseFit& fit) const {
    std::vector<double> squares(samples_->builds.size());
    std::vector<double> weights(samples_->builds.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const double residual = residuals_[run] + runs_[run].level - samples_->runs[run].level;
      squares[samples_->runs[run].index] += runs_[run].weight * square(residual);
      weights[samples_->runs[run].index] += runs_[run].weight;
    }
    for (std::size_t build = 0; build < squares.size(); ++build) {
      const double own = (kPooledRuns * fit.variance + squares[build]) /
                         (kPooledRuns + samples_->builds[build].runs - 1);
      fit.covariance(build, build) += std::max(0.0, own - fit.variance) / weights[build];
    }
  }

  NoiseFit finish(double log_likelihood, double variance, double freedom, double efficiency) const {
    NoiseFit fit{.steady = drift_.variance == 0,
                 .variance = variance * (1 + kWidening / std::max(freedom, 1.0)) / efficiency,
                 .levels = separation_.levels,
                 .covariance = separation_.covariance,
                 .runs = runs_};
    const double volume =
        count(fit.levels) * std::log(2 * std::numbers::pi * variance) - separation_.log_determinant;
    fit.log_evidence =
        std::log(drift_.prior) + log_likelihood + (volume - drift_cost_ / variance) / 2;
    const double usual_speed =
        std::reduce(separation_.speed.begin(), separation_.speed.end()) / count(runs_);
    for (std::size_t build = 0; build < fit.levels.size(); ++build) {
      fit.levels[build] += usual_speed;
      for (double& cell : fit.covariance.row(build)) cell *= fit.variance;
    }
    widen_noisy_builds(fit);
    return fit;
  }

  const Samples* samples_;
  DriftRate drift_;
  std::vector<Weighted> runs_;
  std::optional<Disturbance> noise_;
  std::vector<Likelihood> likelihoods_;  // When the runs were last judged.
  std::vector<Judgement> judgements_;
  Separation separation_;
  std::vector<double> residuals_;  // Of the runs as they were measured.
  double drift_cost_ = 0;
};

// Adds to `fits`, whose last is the plain one at this rate of drift, and returns the best evidence.
// A mixture has many local optima, so where one looks promising it is sought from more starts: from
// either edge, as the skew does not tell which of two like modes is the calm one, and from
// `mixture`, as a plain fit with much drift takes a burst for a change of speed.
double add_mixtures(const Fitting& plain, const DriftRate& drift, std::optional<Fitting>& mixture,
                    std::vector<NoiseFit>& fits) {
  std::optional<Fitting> previous = std::exchange(mixture, std::nullopt);
  double best = fits.back().log_evidence;
  const auto first = std::ssize(fits);
  const auto add = [&](NoiseFit fit, Fitting& fitting) {
    if (fit.log_evidence > best) {
      best = fit.log_evidence;
      mixture = std::move(fitting);
    }
    // Starts that end at the same optimum must not count twice.
    const auto twin = std::find_if(fits.begin() + first, fits.end(), [&](const NoiseFit& other) {
      return other.disturbed_upwards == fit.disturbed_upwards;
    });
    if (twin == fits.end()) {
      fits.push_back(std::move(fit));
    } else if (fit.log_evidence > twin->log_evidence) {
      *twin = std::move(fit);
    }
  };
  Fitting fresh = plain;
  add(fresh.disturbed(plain.skew()), fresh);
  if (previous) add(previous->drifting(drift), *previous);
  if (mixture && !previous) {
    for (const double side : {1.0, -1.0}) {
      Fitting edged = plain;
      add(edged.disturbed_from_edge(side), edged);
    }
  }
  return best;
}

}  // namespace

std::vector<NoiseFit> fit_noise(const Samples& samples) {
  if (samples.exact) return {Fitting(samples, kDriftRates.front()).plain()};
  std::vector<NoiseFit> fits;
  std::optional<Fitting> mixture;  // The best at the previous rate, if it beat plain noise.
  double best = -std::numeric_limits<double>::infinity();
  for (const DriftRate& drift : kDriftRates) {
    const Fitting plain(samples, drift);
    double evidence = fits.emplace_back(plain.plain()).log_evidence;
    if (plain.freedom() > kMixtureParameters + 1) {
      evidence = add_mixtures(plain, drift, mixture, fits);
    }
    if (evidence < best - kHopeless) break;  // More drift would fit worse still.
    best = std::max(best, evidence);
  }
  std::ranges::stable_sort(fits, std::greater{}, &NoiseFit::log_evidence);
  fits.resize(std::min(fits.size(), kMostFits));
  while (fits.back().log_evidence < best - kHopeless) fits.pop_back();
  return fits;
}

}  // namespace perfsheriff::bisection
