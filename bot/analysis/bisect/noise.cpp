#include "bot/analysis/bisect/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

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
constexpr int kMixtureSteps = 7;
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
  Fitting(const Samples& samples, const DriftRate& drift) : samples_(samples), drift_(drift) {
    runs_.reserve(samples.runs.size());
    for (const Sample& run : samples.runs) runs_.push_back({run.level, 1});
    solve();
  }

  double freedom() const { return count(samples_.runs) - count(samples_.builds); }

  NoiseFit plain() const {
    const double variance = plain_variance();
    const double misfit = dot(residuals_, residuals_) / variance +
                          count(runs_) * std::log(2 * std::numbers::pi * variance);
    NoiseFit fit = finish(-misfit / 2, variance, freedom(), 1);
    if (samples_.exact) return fit;
    for (std::size_t build = 0; build < samples_.builds.size(); ++build) {
      const double log_odds =
          (samples_.builds[build].runs - 1) * std::log(kUnseenRepeats) - std::log(freedom() + 2);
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

  // Uses the fitting up.
  NoiseFit disturbed(double side) && {
    Disturbance noise = Disturbance::guess(std::sqrt(plain_variance()), side);
    for (double& residual : residuals_) residual += noise.mean();
    for (int step = 0; step < kMixtureSteps; ++step) {
      judge(noise);
      if (step == kMixtureSteps / 2 && take_likelier_readings(noise)) judge(noise);
      solve();
      noise = noise.refitted(residuals_, judgements_, drift_cost_, count(samples_.builds),
                             samples_.least_noise);
    }
    judge(noise);
    double log_likelihood = -kMixturePenalty - kMixturePenaltyPerLogRun * std::log(count(runs_));
    double weight = 0;
    double lost = 0;
    for (const Judgement& judgement : judgements_) {
      log_likelihood += std::log(judgement.density);
      weight += judgement.weight;
      lost += judgement.lost;
    }
    NoiseFit fit = finish(log_likelihood, square(noise.deviation()), freedom() - kMixtureParameters,
                          1 - std::min(lost / weight, kMostLost));
    fit.flukes = other_readings(noise);
    return fit;
  }

 private:
  void solve() {
    separation_ = separate(samples_, runs_, drift_.variance);
    residuals_.resize(runs_.size());
    drift_cost_ = 0;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const double expected = separation_.levels[samples_.runs[run].index] + separation_.speed[run];
      residuals_[run] = samples_.runs[run].level - expected;
      drift_cost_ += runs_[run].weight * (runs_[run].level - expected) * separation_.speed[run];
    }
    drift_cost_ = std::max(drift_cost_, 0.0);
  }

  void judge(const Disturbance& noise) {
    judgements_.resize(runs_.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const Judgement& judgement = judgements_[run] = noise.judge(residuals_[run]);
      runs_[run] = {samples_.runs[run].level - judgement.correction, judgement.weight};
    }
  }

  double plain_variance() const {
    if (freedom() < 1) return square(kUnseenShift);
    const double squares = dot(residuals_, residuals_) + drift_cost_;
    return std::max(squares / freedom(), square(samples_.least_noise));
  }

  // For each build, the odds that its level is one shift away from where it was fitted.
  std::vector<Fluke> other_readings(const Disturbance& noise) const {
    std::vector<Fluke> flukes;
    if (std::abs(noise.shift()) < kDistinctShift * noise.deviation()) return flukes;
    struct Tally {
      double log_odds = 0;
      double weight = 0;
      double other_weight = 0;
    };
    for (const double shift : {noise.shift(), -noise.shift()}) {
      std::vector<Tally> tallies(samples_.builds.size());
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        Tally& tally = tallies[samples_.runs[run].index];
        if (tally.log_odds < 2 * kLeastFlukeLogOdds) continue;
        const Judgement other = noise.judge(residuals_[run] + shift);
        tally.log_odds += std::log(other.density / judgements_[run].density);
        tally.weight += judgements_[run].weight;
        tally.other_weight += other.weight;
      }
      for (std::size_t build = 0; build < tallies.size(); ++build) {
        const Tally& tally = tallies[build];
        const double widening = std::min(tally.weight / tally.other_weight,
                                         square(shift / noise.deviation()) * tally.weight);
        const double log_odds = tally.log_odds + std::log(widening) / 2;
        if (log_odds < kLeastFlukeLogOdds) continue;
        const double variance = square(noise.deviation()) * (widening - 1) / tally.weight;
        flukes.push_back(
            {build, log_odds, shift, std::max(variance, square(kShiftUncertainty * shift))});
      }
    }
    return flukes;
  }

  // Expectation-maximisation never crosses from one mode to the other by itself.
  bool take_likelier_readings(const Disturbance& noise) {
    bool moved = false;
    for (const Fluke& fluke : other_readings(noise)) {
      if (fluke.log_odds <= 0) continue;
      moved = true;
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (samples_.runs[run].index == fluke.build) residuals_[run] += fluke.shift;
      }
    }
    return moved;
  }

  // A commit can make a benchmark noisier, and the pooled variance would then flatter its builds.
  void widen_noisy_builds(NoiseFit& fit) const {
    std::vector<double> squares(samples_.builds.size());
    std::vector<double> weights(samples_.builds.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const double residual = residuals_[run] + runs_[run].level - samples_.runs[run].level;
      squares[samples_.runs[run].index] += runs_[run].weight * square(residual);
      weights[samples_.runs[run].index] += runs_[run].weight;
    }
    for (std::size_t build = 0; build < squares.size(); ++build) {
      const double own = (kPooledRuns * fit.variance + squares[build]) /
                         (kPooledRuns + samples_.builds[build].runs - 1);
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

  const Samples& samples_;
  DriftRate drift_;
  std::vector<Weighted> runs_;
  std::vector<Judgement> judgements_;
  Separation separation_;
  std::vector<double> residuals_;  // Of the runs as they were measured.
  double drift_cost_ = 0;
};

}  // namespace

std::vector<NoiseFit> fit_noise(const Samples& samples) {
  if (samples.exact) return {Fitting(samples, kDriftRates.front()).plain()};
  std::vector<NoiseFit> fits;
  double best = -std::numeric_limits<double>::infinity();
  for (const DriftRate& drift : kDriftRates) {
    Fitting fitting(samples, drift);
    double evidence = fits.emplace_back(fitting.plain()).log_evidence;
    if (fitting.freedom() > kMixtureParameters + 1) {
      const double skew = fitting.skew();
      const double mixed = fits.emplace_back(Fitting(fitting).disturbed(skew)).log_evidence;
      // Between two modes of like size, the skew does not tell which is the calm one.
      if (mixed > std::max(evidence, best - kHopeless)) {
        evidence =
            std::max(mixed, fits.emplace_back(std::move(fitting).disturbed(-skew)).log_evidence);
      }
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
