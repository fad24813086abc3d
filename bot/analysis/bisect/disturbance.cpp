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

// `sharpness` is one over the deviation.
double normal_density(double distance, double sharpness) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  constexpr double kFarOut = 60;  // In variances; spares a call of exp that would give nothing.
  const double variances = square(distance * sharpness);
  return variances > kFarOut ? 0 : kPeak * sharpness * std::exp(-variances / 2);
}

// The forward algorithm, on chances that are scaled back only now and then: a division for each run
// would be most of its time.
struct Chain {
  double chance = 1;     // Of the readings so far,
  double disturbed = 0;  // and of those with the last run disturbed.

  // Returns the logarithm of what it has divided by.
  double scale_back() {
    constexpr double kFarFromOverflow = 1e100;
    if (chance < kFarFromOverflow && chance > 1 / kFarFromOverflow) return 0;
    disturbed /= chance;
    return std::log(std::exchange(chance, 1));
  }
};

// What one run does to a chain: the chain that it makes of each of its two chances.
class Transition {
 public:
  // `kept` is the chance that the run's state is that of the run before.
  Transition(const Likelihood& run, double rate, double kept) {
    const double fresh = rate * (1 - kept);
    of_chance_ = {run.calm + run.wild + fresh * (run.disturbed - run.calm),
                  fresh * (run.disturbed + run.wild)};
    of_disturbed_ = {kept * (run.disturbed - run.calm), kept * (run.disturbed + run.wild)};
  }

  Chain operator()(Chain chain) const {
    return {of_chance_.chance * chain.chance + of_disturbed_.chance * chain.disturbed,
            of_chance_.disturbed * chain.chance + of_disturbed_.disturbed * chain.disturbed};
  }

 private:
  Chain of_chance_;
  Chain of_disturbed_;
};

// No density is so extreme that this many of them in a row could overflow a chain.
constexpr std::size_t kRunsBetweenScalings = 8;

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
    kept_[run] = pause == 1 || persistence_ == 0 ? persistence_ : std::pow(persistence_, pause);
  }
}

std::vector<Likelihood> Disturbance::likelihoods(std::span<const double> residuals,
                                                 double added) const {
  const double width = kWildWidth * deviation_ + std::abs(shift_);
  const double calm_sharpness = 1 / deviation_;
  const double disturbed_sharpness = 1 / spread_;
  std::vector<Likelihood> all(residuals.size());
  std::ranges::transform(residuals, all.begin(), [&](double residual) {
    residual += added;
    return Likelihood{
        normal_density(residual, calm_sharpness),
        normal_density(residual - shift_, disturbed_sharpness),
        kWildRate * std::numbers::inv_pi * width / (square(width) + square(residual))};
  });
  return all;
}

double Disturbance::log_chance(std::span<const Likelihood> runs) const {
  double sum = 0;
  Chain chain{.disturbed = rate_};
  for (std::size_t run = 0; run < runs.size(); ++run) {
    chain = Transition(runs[run], rate_, kept_[run])(chain);
    sum += chain.scale_back();
  }
  return sum + std::log(chain.chance);
}

// One pass for all builds, whose chains the processor can then work on side by side.
std::vector<double> Disturbance::log_chances(std::span<const Likelihood> runs,
                                             std::span<const Likelihood> others) const {
  std::vector<Chain> chains(samples_->builds.size(), {.disturbed = rate_});
  std::vector<double> sums(chains.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Transition transition(runs[run], rate_, kept_[run]);
    Chain& own = chains[samples_->runs[run].index];
    const Chain own_after = Transition(others[run], rate_, kept_[run])(own);
    for (Chain& chain : chains) chain = transition(chain);
    own = own_after;
    if (run % kRunsBetweenScalings != 0) continue;
    for (std::size_t build = 0; build < chains.size(); ++build) {
      sums[build] += chains[build].scale_back();
    }
  }
  for (std::size_t build = 0; build < chains.size(); ++build) {
    sums[build] += std::log(chains[build].chance);
  }
  return sums;
}

double Disturbance::weight_of(const Likelihood& run) const {
  const double calm = (1 - rate_) * run.calm;
  const double disturbed = rate_ * run.disturbed;
  return (calm + disturbed * square(deviation_ / spread_)) / (calm + disturbed + run.wild) +
         kLeastWeight;
}

// The forward-backward algorithm.
std::vector<Judgement> Disturbance::judge(std::span<const double> residuals,
                                          std::span<const Likelihood> runs) const {
  std::vector<double> so_far(runs.size());
  Chain chain{.disturbed = rate_};
  for (std::size_t run = 0; run < runs.size(); ++run) {
    chain = Transition(runs[run], rate_, kept_[run])(chain);
    chain.scale_back();
    so_far[run] = chain.disturbed / chain.chance;
  }
  const double narrowness = square(deviation_ / spread_);
  const double precision = 1 / square(deviation_);
  // Copies, which no store below can be suspected of changing.
  const double shift = shift_;
  const double rate = rate_;
  std::vector<Judgement> judgements(runs.size());
  double state = so_far.back();
  for (std::size_t run = runs.size(); run-- > 0;) {
    double lasted = 0;
    if (run + 1 < runs.size()) {
      const double kept = kept_[run + 1];
      const double stays = rate + kept * (1 - rate);
      const double expected = rate + kept * (so_far[run] - rate);
      // Each run waits for the state of the next, so no division may depend on that.
      const double scale = so_far[run] / (expected * (1 - expected));
      lasted = scale * stays * (1 - expected) * state;
      state = lasted + scale * (1 - stays) * expected * (1 - state);
    }
    const Likelihood read = runs[run];
    const double calm = std::max(0.0, 1 - state) * read.calm / (read.calm + read.wild);
    const double disturbed = state * read.disturbed / (read.disturbed + read.wild);
    const double weight = calm + disturbed * narrowness + kLeastWeight;
    const double pull = residuals[run] - narrowness * (residuals[run] - shift);
    judgements[run] = {.calm = calm,
                       .disturbed = disturbed,
                       .lasted = lasted,
                       .weight = weight,
                       .correction = disturbed * narrowness * shift / weight,
                       .lost = calm * disturbed * square(pull) * precision};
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
