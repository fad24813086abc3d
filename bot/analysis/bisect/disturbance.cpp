#include "bot/analysis/bisect/disturbance.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "bot/analysis/bisect/matrix.h"

namespace perfsheriff::bisection {
namespace {

// The first guess, in deviations of the plain fit: a fifth of the runs lie well to one side.
constexpr double kFirstRate = 0.2;
constexpr double kFirstDeviation = 0.5;
constexpr double kFirstShift = 1.8;
// Wild runs are rare and have Cauchy tails, so that no single run can pull a level far.
constexpr double kWildRate = 0.003;
constexpr double kWildWidth = 10;
// Keeps a build whose runs are all wild in the equations.
constexpr double kLeastWeight = 1e-4;
// Imagined runs that steady the estimates while few are real: four, an eighth of them disturbed,
// and one disturbed run at this share of the shift from the others.
constexpr double kPriorRuns = 4;
constexpr double kPriorDisturbed = 0.5;
constexpr double kPriorSpread = 0.4;
// Likewise, so many disturbed runs after which the next was no likelier to be so.
constexpr double kPriorFollowed = 2;
// A state that lasts longer than some twenty runs is the machine's drift.
constexpr double kMostPersistence = 0.95;

double normal_density(double distance, double deviation) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  constexpr double kFarOut = 60;  // In variances; spares a call of exp that would give nothing.
  const double variances = square(distance / deviation);
  return variances > kFarOut ? 0 : kPeak / deviation * std::exp(-variances / 2);
}

// Updates the chance that a run is disturbed by what it read, and returns that reading's density.
double observe(const Likelihood& run, double& disturbed) {
  const double density = (1 - disturbed) * run.calm + disturbed * run.disturbed + run.wild;
  disturbed *= (run.disturbed + run.wild) / density;
  return density;
}

}  // namespace

Disturbance::Disturbance(const Samples& samples, double deviation, double side)
    : samples_(&samples),
      deviation_(kFirstDeviation * deviation),
      rate_(kFirstRate),
      shift_(std::copysign(kFirstShift * deviation, side)),
      spread_(deviation),
      kept_(samples.runs.size()) {}

void Disturbance::set_persistence(double persistence) {
  persistence_ = std::clamp(persistence, 0.0, kMostPersistence);
  for (std::size_t run = 1; run < kept_.size(); ++run) {
    const double pause = samples_->runs[run].moment.time - samples_->runs[run - 1].moment.time;
    kept_[run] = pause == 1 ? persistence_ : std::pow(persistence_, pause);
  }
}

// That `run` is disturbed, given the chance that the previous one was.
double Disturbance::chance_before(std::size_t run, double previous) const {
  return rate_ + kept_[run] * (previous - rate_);
}

std::vector<Likelihood> Disturbance::likelihoods(std::span<const double> residuals,
                                                 double added) const {
  const double width = kWildWidth * deviation_ + std::abs(shift_);
  std::vector<Likelihood> all(residuals.size());
  std::ranges::transform(residuals, all.begin(), [&](double residual) {
    residual += added;
    return Likelihood{
        normal_density(residual, deviation_), normal_density(residual - shift_, spread_),
        kWildRate * std::numbers::inv_pi * width / (square(width) + square(residual))};
  });
  return all;
}

// The forward algorithm on chances that are scaled back only now and then: this is the engine's
// hottest loop, and a division for each run would be most of its time.
double Disturbance::log_chance(std::span<const Likelihood> runs) const {
  constexpr double kFarFromOverflow = 1e100;
  double sum = 0;
  double chance = 1;         // Of the readings so far,
  double disturbed = rate_;  // and of those with the last run disturbed.
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Likelihood& read = runs[run];
    const double before = rate_ * (1 - kept_[run]) * chance + kept_[run] * disturbed;
    chance = chance * (read.calm + read.wild) + before * (read.disturbed - read.calm);
    disturbed = before * (read.disturbed + read.wild);
    if (chance > kFarFromOverflow || chance < 1 / kFarFromOverflow) {
      disturbed /= chance;
      sum += std::log(std::exchange(chance, 1));
    }
  }
  return sum + std::log(chance);
}

double Disturbance::weight_of(const Likelihood& run) const {
  const double calm = (1 - rate_) * run.calm;
  const double disturbed = rate_ * run.disturbed;
  return (calm + disturbed * square(deviation_ / spread_)) / (calm + disturbed + run.wild) +
         kLeastWeight;
}

// The forward-backward algorithm.
std::vector<Judgement> Disturbance::judge(std::span<const double> residuals) const {
  const std::vector<Likelihood> runs = likelihoods(residuals);
  std::vector<double> so_far(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    so_far[run] = chance_before(run, run > 0 ? so_far[run - 1] : rate_);
    observe(runs[run], so_far[run]);
  }
  const double narrowness = square(deviation_ / spread_);
  std::vector<Judgement> judgements(runs.size());
  double state = so_far.back();
  for (std::size_t run = runs.size(); run-- > 0;) {
    Judgement& result = judgements[run];
    if (run + 1 < runs.size()) {
      const double stays = chance_before(run + 1, 1);
      const double expected = chance_before(run + 1, so_far[run]);
      result.lasted = so_far[run] * stays * state / expected;
      state = result.lasted + so_far[run] * (1 - stays) * (1 - state) / (1 - expected);
    }
    result.calm = std::max(0.0, 1 - state) * runs[run].calm / (runs[run].calm + runs[run].wild);
    result.disturbed = state * runs[run].disturbed / (runs[run].disturbed + runs[run].wild);
    result.weight = result.calm + result.disturbed * narrowness + kLeastWeight;
    result.correction = result.disturbed * narrowness * shift_ / result.weight;
    const double pull = residuals[run] - narrowness * (residuals[run] - shift_);
    result.lost = result.calm * result.disturbed * square(pull / deviation_);
  }
  return judgements;
}

void Disturbance::refit(std::span<const double> residuals, std::span<const Judgement> judgements,
                        double drift_cost) {
  Judgement total;
  double calm_squares = 0;
  double sum = 0;  // This and the next are of disturbed runs, about the old shift.
  double squares = 0;
  double followed = 0;  // Disturbed runs that another came straight after.
  for (std::size_t run = 0; run < residuals.size(); ++run) {
    const Judgement& judgement = judgements[run];
    total.calm += judgement.calm;
    total.weight += judgement.weight;
    total.disturbed += judgement.disturbed;
    calm_squares += judgement.calm * square(residuals[run]);
    sum += judgement.disturbed * (residuals[run] - shift_);
    squares += judgement.disturbed * square(residuals[run] - shift_);
    if (run + 1 < residuals.size() &&
        samples_->runs[run + 1].moment.job == samples_->runs[run].moment.job) {
      followed += judgement.disturbed;
      total.lasted += judgement.lasted;
    }
  }
  const double calm_share = total.calm / total.weight;
  const double fitted = static_cast<double>(samples_->builds.size()) * calm_share;
  const double variance =
      (calm_squares + drift_cost * calm_share) / std::max(1.0, total.calm - fitted);
  deviation_ = std::sqrt(std::max(variance, square(samples_->least_noise)));
  rate_ =
      (total.disturbed + kPriorDisturbed) / (static_cast<double>(residuals.size()) + kPriorRuns);

  const double move = sum / (total.disturbed + kLeastWeight);
  shift_ += move;
  const double spread_squares = std::max(0.0, squares - move * sum) + square(kPriorSpread * shift_);
  spread_ = std::max(deviation_, std::sqrt(spread_squares / (total.disturbed + 1)));

  const double stays = (total.lasted + kPriorFollowed * rate_) / (followed + kPriorFollowed);
  set_persistence((stays - rate_) / (1 - rate_));
}

}  // namespace perfsheriff::bisection
