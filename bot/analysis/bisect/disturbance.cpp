#include "bot/analysis/bisect/disturbance.h"

#include <algorithm>
#include <cmath>
#include <numbers>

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

double normal_density(double distance, double deviation) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  constexpr double kFarOut = 60;  // In variances; spares a call of exp that would give nothing.
  const double variances = square(distance / deviation);
  return variances > kFarOut ? 0 : kPeak / deviation * std::exp(-variances / 2);
}

}  // namespace

Disturbance Disturbance::guess(double deviation, double side) {
  return {kFirstDeviation * deviation, kFirstRate, std::copysign(kFirstShift * deviation, side),
          deviation};
}

Judgement Disturbance::judge(double residual) const {
  const double width = kWildWidth * deviation_ + std::abs(shift_);
  const double wild = kWildRate * std::numbers::inv_pi * width / (square(width) + square(residual));
  const double calm = (1 - rate_) * normal_density(residual, deviation_);
  const double disturbed = rate_ * normal_density(residual - shift_, spread_);

  Judgement result{.density = calm + disturbed + wild};
  result.calm = calm / result.density;
  result.disturbed = disturbed / result.density;
  const double narrowness = square(deviation_ / spread_);
  result.weight = result.calm + result.disturbed * narrowness + kLeastWeight;
  result.correction = result.disturbed * narrowness * shift_ / result.weight;
  const double pull = residual - narrowness * (residual - shift_);
  result.lost = result.calm * result.disturbed * square(pull / deviation_);
  return result;
}

Disturbance Disturbance::refitted(std::span<const double> residuals,
                                  std::span<const Judgement> judgements, double drift_cost,
                                  double builds, double least_deviation) const {
  double calm = 0;
  double weight = 0;
  double disturbed = 0;
  double calm_squares = 0;
  double sum = 0;  // This and the next are of disturbed runs, about the old shift.
  double squares = 0;
  for (std::size_t run = 0; run < residuals.size(); ++run) {
    const Judgement& judgement = judgements[run];
    calm += judgement.calm;
    weight += judgement.weight;
    disturbed += judgement.disturbed;
    calm_squares += judgement.calm * square(residuals[run]);
    sum += judgement.disturbed * (residuals[run] - shift_);
    squares += judgement.disturbed * square(residuals[run] - shift_);
  }
  const double calm_share = calm / weight;
  const double freedom = std::max(1.0, calm - builds * calm_share);
  const double variance = (calm_squares + drift_cost * calm_share) / freedom;
  const double deviation = std::sqrt(std::max(variance, square(least_deviation)));

  const double move = sum / (disturbed + kLeastWeight);
  const double shift = shift_ + move;
  const double spread_squares = std::max(0.0, squares - move * sum) + square(kPriorSpread * shift);
  return {deviation,
          (disturbed + kPriorDisturbed) / (static_cast<double>(residuals.size()) + kPriorRuns),
          shift, std::max(deviation, std::sqrt(spread_squares / (disturbed + 1)))};
}

}  // namespace perfsheriff::bisection
