#include "bot/tasks/bisect/shares.h"

#include "bot/analysis/statistics.h"
#include "bot/analysis/verdict.h"

namespace perfsheriff::bisection {
namespace {

// The product of (1 + change) over the steps, for the effect's series.
double ratio_over(std::span<const Step> steps, const Comparison& effect) {
  double ratio = 1;
  for (const Step& step : steps) {
    for (const Comparison& part : step.effects) {
      if (part.series.key == effect.series.key) ratio *= 1 + part.change.value_or(0);
    }
  }
  return ratio;
}

}  // namespace

const Comparison* echo_of(const Comparison& effect, std::span<const Step> steps) {
  for (const Step& step : steps) {
    for (const Comparison& other : step.effects) {
      if (other.series.key == effect.series.key && other.verdict == effect.verdict) return &other;
    }
  }
  return nullptr;
}

bool is_a_percentage(const Comparison& effect) {
  return effect.change && effect.status_after == Status::Ok;
}

bool account_for(std::span<const Step> steps, const Comparison& effect) {
  if (echo_of(effect, steps) == nullptr) return false;
  return !is_a_percentage(effect) ||
         (ratio_over(steps, effect) - 1) / *effect.change >= kLeastShare;
}

std::optional<Comparison> rest_of(const Comparison& effect, std::span<const Step> steps,
                                  double threshold) {
  const double ratio = ratio_over(steps, effect);
  if (!is_a_percentage(effect) || !effect.interval || ratio <= 0) return std::nullopt;
  const auto less_steps = [&](double change) { return (1 + change) / ratio - 1; };
  Comparison rest{
      .series = effect.series,
      .change = less_steps(*effect.change),
      .interval = {{less_steps(effect.interval->low), less_steps(effect.interval->high)}}};
  if (!passes(*rest.change, threshold) || rest.interval->low * rest.interval->high <= 0) {
    return std::nullopt;
  }
  rest.verdict = direction_of(effect.series.better, *rest.change);
  return rest;
}

}  // namespace perfsheriff::bisection
