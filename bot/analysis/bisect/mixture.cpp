#include "bot/analysis/bisect/mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "bot/analysis/bisect/matrix.h"

namespace perfsheriff::bisection {
namespace {

// The initial guess, in standard deviations of the Gaussian fit: a fifth of the runs lie well to
// one side.
constexpr double kFirstRate = 0.2;
constexpr double kFirstDeviation = 0.5;
constexpr double kFirstShift = 1.8;
// Wild runs are rare and have Cauchy tails, so that no single run can pull a level far.
constexpr double kWildRate = 0.003;
constexpr double kWildWidth = 10;
// Keeps the equations solvable when all runs of a build are wild.
constexpr double kMinWeight = 1e-4;
// Pseudo-counts that stabilise the estimates while there are few runs. For the rate: four runs, an
// eighth of them disturbed. For the spread: one disturbed run that lies this fraction of the shift
// away from the others.
constexpr double kPriorRuns = 4;
constexpr double kPriorDisturbed = 0.5;
constexpr double kPriorSpread = 0.4;
// Pseudo-count for the persistence prior, which is centred on no persistence.
constexpr double kPersistencePseudoCount = 2;
// A state that lasts longer than about twenty runs is modelled as drift instead.
constexpr double kMaxPersistence = 0.95;

// `inverse_deviation` is one over the standard deviation.
double normal_density(double distance, double inverse_deviation) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  constexpr double kFarOut = 60;  // A squared z-score, beyond which exp is not worth calling.
  const double variances = square(distance * inverse_deviation);
  return variances > kFarOut ? 0 : kPeak * inverse_deviation * std::exp(-variances / 2);
}

// The state of the forward algorithm. It is rescaled only near overflow or underflow, because a
// division for each run would dominate the time.
struct ForwardState {
  double total_likelihood = 1;  // The likelihood of the runs so far.
  double disturbed = 0;         // The part of it in which the last run was disturbed.

  // Returns the logarithm of the factor that was divided out.
  double rescale() {
    constexpr double kFarFromOverflow = 1e100;
    if (total_likelihood < kFarFromOverflow && total_likelihood > 1 / kFarFromOverflow) return 0;
    disturbed /= total_likelihood;
    return std::log(std::exchange(total_likelihood, 1));
  }
};

// One run's update of the forward state, as a 2 x 2 matrix.
class Transition {
 public:
  // `kept` is the probability that the run inherits the previous run's state.
  Transition(const ComponentDensities& run, double rate, double kept) {
    const double fresh = rate * (1 - kept);
    of_total_ = {run.calm + run.wild + fresh * (run.disturbed - run.calm),
                 fresh * (run.disturbed + run.wild)};
    of_disturbed_ = {kept * (run.disturbed - run.calm), kept * (run.disturbed + run.wild)};
  }

  ForwardState operator()(ForwardState forward) const {
    return {of_total_.total_likelihood * forward.total_likelihood +
                of_disturbed_.total_likelihood * forward.disturbed,
            of_total_.disturbed * forward.total_likelihood +
                of_disturbed_.disturbed * forward.disturbed};
  }

 private:
  ForwardState of_total_;
  ForwardState of_disturbed_;
};

// No density is so extreme that this many in a row could overflow the forward state.
constexpr std::size_t kRunsBetweenScalings = 8;

}  // namespace

NoiseMixture::NoiseMixture(const Samples& samples, double deviation, double side)
    : samples_(&samples),
      deviation_(kFirstDeviation * deviation),
      rate_(kFirstRate),
      shift_(std::copysign(kFirstShift * deviation, side)),
      spread_(deviation),
      kept_(samples.runs.size()) {}

void NoiseMixture::set_persistence(double persistence) {
  persistence_ = std::clamp(persistence, 0.0, kMaxPersistence);
  for (std::size_t run = 1; run < kept_.size(); ++run) {
    const double pause = samples_->runs[run].moment.time - samples_->runs[run - 1].moment.time;
    kept_[run] = pause == 1 || persistence_ == 0 ? persistence_ : std::pow(persistence_, pause);
  }
}

std::vector<ComponentDensities> NoiseMixture::likelihoods(std::span<const double> residuals,
                                                          double added) const {
  const double width = kWildWidth * deviation_ + std::abs(shift_);
  const double inverse_calm = 1 / deviation_;
  const double inverse_disturbed = 1 / spread_;
  std::vector<ComponentDensities> all(residuals.size());
  std::ranges::transform(residuals, all.begin(), [&](double residual) {
    residual += added;
    return ComponentDensities{
        normal_density(residual, inverse_calm),
        normal_density(residual - shift_, inverse_disturbed),
        kWildRate * std::numbers::inv_pi * width / (square(width) + square(residual))};
  });
  return all;
}

double NoiseMixture::log_likelihood(std::span<const ComponentDensities> runs) const {
  double sum = 0;
  ForwardState forward{.disturbed = rate_};
  for (std::size_t run = 0; run < runs.size(); ++run) {
    forward = Transition(runs[run], rate_, kept_[run])(forward);
    sum += forward.rescale();
  }
  return sum + std::log(forward.total_likelihood);
}

// Makes one pass for all builds, so that the processor can update their states in parallel.
std::vector<double> NoiseMixture::log_likelihoods(
    std::span<const ComponentDensities> runs, std::span<const ComponentDensities> others) const {
  std::vector<ForwardState> forwards(samples_->builds.size(), {.disturbed = rate_});
  std::vector<double> sums(forwards.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Transition transition(runs[run], rate_, kept_[run]);
    ForwardState& own = forwards[samples_->runs[run].index];
    const ForwardState own_after = Transition(others[run], rate_, kept_[run])(own);
    for (ForwardState& forward : forwards) forward = transition(forward);
    own = own_after;
    if (run % kRunsBetweenScalings != 0) continue;
    for (std::size_t build = 0; build < forwards.size(); ++build) {
      sums[build] += forwards[build].rescale();
    }
  }
  for (std::size_t build = 0; build < forwards.size(); ++build) {
    sums[build] += std::log(forwards[build].total_likelihood);
  }
  return sums;
}

double NoiseMixture::weight_of(const ComponentDensities& run) const {
  const double calm = (1 - rate_) * run.calm;
  const double disturbed = rate_ * run.disturbed;
  return (calm + disturbed * square(deviation_ / spread_)) / (calm + disturbed + run.wild) +
         kMinWeight;
}

// The forward-backward algorithm.
std::vector<Responsibility> NoiseMixture::expectation_step(
    std::span<const double> residuals, std::span<const ComponentDensities> runs) const {
  std::vector<double> filtered(runs.size());
  ForwardState forward{.disturbed = rate_};
  for (std::size_t run = 0; run < runs.size(); ++run) {
    forward = Transition(runs[run], rate_, kept_[run])(forward);
    forward.rescale();
    filtered[run] = forward.disturbed / forward.total_likelihood;
  }
  const double variance_ratio = square(deviation_ / spread_);
  const double precision = 1 / square(deviation_);
  // Local copies, so that the compiler need not reload them after each store below.
  const double shift = shift_;
  const double rate = rate_;
  std::vector<Responsibility> responsibilities(runs.size());
  double state = filtered.back();
  for (std::size_t run = runs.size(); run-- > 0;) {
    double lasted = 0;
    if (run + 1 < runs.size()) {
      const double kept = kept_[run + 1];
      const double stays = rate + kept * (1 - rate);
      const double expected = rate + kept * (filtered[run] - rate);
      // `state` carries a dependency from one iteration to the next, so keep it out of the
      // division.
      const double scale = filtered[run] / (expected * (1 - expected));
      lasted = scale * stays * (1 - expected) * state;
      state = lasted + scale * (1 - stays) * expected * (1 - state);
    }
    const ComponentDensities read = runs[run];
    const double calm = std::max(0.0, 1 - state) * read.calm / (read.calm + read.wild);
    const double disturbed = state * read.disturbed / (read.disturbed + read.wild);
    const double weight = calm + disturbed * variance_ratio + kMinWeight;
    const double pull = residuals[run] - variance_ratio * (residuals[run] - shift);
    responsibilities[run] = {.calm = calm,
                             .disturbed = disturbed,
                             .lasted = lasted,
                             .weight = weight,
                             .correction = disturbed * variance_ratio * shift / weight,
                             .lost = calm * disturbed * square(pull) * precision};
  }
  return responsibilities;
}

void NoiseMixture::maximization_step(std::span<const double> residuals,
                                     std::span<const Responsibility> responsibilities,
                                     double drift_cost) {
  Responsibility total;
  double calm_squares = 0;
  double sum = 0;  // This and the next are over disturbed runs, relative to the old shift.
  double squares = 0;
  double followed = 0;  // The disturbed runs that are followed by another run of the same job.
  for (std::size_t run = 0; run < residuals.size(); ++run) {
    const Responsibility& responsibility = responsibilities[run];
    total.calm += responsibility.calm;
    total.weight += responsibility.weight;
    total.disturbed += responsibility.disturbed;
    calm_squares += responsibility.calm * square(residuals[run]);
    sum += responsibility.disturbed * (residuals[run] - shift_);
    squares += responsibility.disturbed * square(residuals[run] - shift_);
    if (run + 1 < residuals.size() &&
        samples_->runs[run + 1].moment.job == samples_->runs[run].moment.job) {
      followed += responsibility.disturbed;
      total.lasted += responsibility.lasted;
    }
  }
  const double calm_share = total.calm / total.weight;
  const double fitted = static_cast<double>(samples_->builds.size()) * calm_share;
  const double variance =
      (calm_squares + drift_cost * calm_share) / std::max(1.0, total.calm - fitted);
  deviation_ = std::sqrt(std::max(variance, square(samples_->least_noise)));
  rate_ =
      (total.disturbed + kPriorDisturbed) / (static_cast<double>(residuals.size()) + kPriorRuns);

  const double move = sum / (total.disturbed + kMinWeight);
  shift_ += move;
  const double spread_squares = std::max(0.0, squares - move * sum) + square(kPriorSpread * shift_);
  spread_ = std::max(deviation_, std::sqrt(spread_squares / (total.disturbed + 1)));

  const double stays =
      (total.lasted + kPersistencePseudoCount * rate_) / (followed + kPersistencePseudoCount);
  set_persistence((stays - rate_) / (1 - rate_));
}

}  // namespace perfsheriff::bisection
