#include "bot/tasks/bisect/effects.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"

namespace perfsheriff::bisection {
namespace {

// Two changes cancel if their sum is below the threshold, or below this fraction of the first.
// Large changes are not measured to within the threshold.
constexpr double kLeftOverShare = 0.1;
// The sum may be larger by the two changes' uncertainty, up to this fraction of the first.
constexpr double kMaxUncertainShare = 0.2;

// The product of (1 + change) over the steps, for the effect's series.
double ratio_over(std::span<const ChangePoint> steps, const Comparison& effect) {
  double ratio = 1;
  for (const ChangePoint& step : steps) {
    for (const Comparison& part : step.effects) {
      if (part.series.key == effect.series.key) ratio *= 1 + part.change.value_or(0);
    }
  }
  return ratio;
}

// On the log scale. Zero where there is no interval.
double interval_half_width(const Comparison& effect) {
  if (!effect.interval || effect.interval->low <= -1) return 0;
  return (std::log1p(effect.interval->high) - std::log1p(effect.interval->low)) / 2;
}

bool cancels(const Comparison& later, const Comparison& earlier, double threshold) {
  if (later.series.key != earlier.series.key || later.verdict == earlier.verdict ||
      !is_a_percentage(later) || !is_a_percentage(earlier)) {
    return false;
  }
  const double size = std::log1p(*earlier.change);
  const double uncertainty = std::min(interval_half_width(earlier) + interval_half_width(later),
                                      kMaxUncertainShare * std::abs(size));
  return std::abs(size + std::log1p(*later.change)) <
         std::max(std::log1p(threshold), kLeftOverShare * std::abs(size) + uncertainty);
}

// The index of the earlier step that this effect of step `later` undoes. If several steps match in
// size, or if the match would excuse a regression, the two steps must also touch a common file.
std::optional<std::size_t> step_undone_by(SearchContext& context,
                                          std::span<const ChangePoint> steps, std::size_t later,
                                          const Comparison& effect, const BuildSequence& sequence) {
  const double threshold = context.targets_of({&effect, 1})[0].threshold;
  const std::vector<Commit> commits = sequence.suspect_at(steps[later]).commits;
  std::vector<std::size_t> candidates;
  for (std::size_t index = 0; index < later; ++index) {
    const auto is_cancelled = [&](const Comparison& one) {
      return cancels(effect, one, threshold);
    };
    if (std::ranges::none_of(steps[index].effects, is_cancelled)) continue;
    if (std::ranges::count(commits, steps[index].undone_by, &Commit::sha) > 0) return index;
    candidates.push_back(index);
  }
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() == 1 && effect.verdict == Verdict::Improved) return candidates[0];

  const auto paths_of = [&](std::size_t index) {
    const auto [good, bad] = steps[index].range;
    return context
        .ask(CommitDiffQuestion{sequence.part, sequence.commits[good].sha,
                                sequence.commits[bad].sha})
        .paths;
  };
  const std::vector<std::string> own = paths_of(later);
  std::erase_if(candidates, [&](std::size_t index) {
    return std::ranges::find_first_of(own, paths_of(index)) == own.end();
  });
  return candidates.size() == 1 ? std::optional(candidates[0]) : std::nullopt;
}

}  // namespace

const Comparison* find_matching_effect(const Comparison& effect,
                                       std::span<const ChangePoint> steps) {
  for (const ChangePoint& step : steps) {
    for (const Comparison& other : step.effects) {
      if (other.series.key == effect.series.key && other.verdict == effect.verdict) return &other;
    }
  }
  return nullptr;
}

bool is_a_percentage(const Comparison& effect) {
  return effect.change && effect.status_after == Status::Ok;
}

bool account_for(std::span<const ChangePoint> steps, const Comparison& effect) {
  if (find_matching_effect(effect, steps) == nullptr) return false;
  return !is_a_percentage(effect) || (ratio_over(steps, effect) - 1) / *effect.change >= kMinShare;
}

std::optional<Comparison> residual_effect(const Comparison& effect,
                                          std::span<const ChangePoint> steps, double threshold) {
  const double ratio = ratio_over(steps, effect);
  if (!is_a_percentage(effect) || !effect.interval || ratio <= 0) return std::nullopt;
  const auto less_steps = [&](double change) { return (1 + change) / ratio - 1; };
  Comparison rest{
      .series = effect.series,
      .change = less_steps(*effect.change),
      .interval = {{less_steps(effect.interval->low), less_steps(effect.interval->high)}}};
  if (!analysis::passes(*rest.change, threshold) || rest.interval->low * rest.interval->high <= 0) {
    return std::nullopt;
  }
  rest.verdict = analysis::verdict_for_move(effect.series.better, *rest.change);
  return rest;
}

void set_aside_undone(SearchContext& context, const BuildSequence& sequence,
                      std::vector<ChangePoint>& steps, Findings& findings) {
  for (std::size_t later = 1; later < steps.size(); ++later) {
    for (const Comparison& effect : std::vector(steps[later].effects)) {
      const auto earlier = step_undone_by(context, steps, later, effect, sequence);
      if (!earlier) continue;
      for (ChangePoint* step : {&steps[*earlier], &steps[later]}) {
        const auto own = std::ranges::find(step->effects, effect.series, &Comparison::series);
        Suspect undone = sequence.suspect_at(*step);
        undone.effects = {*own};
        findings.add_undone(undone);
        step->effects.erase(own);
      }
    }
  }
  std::erase_if(steps, [](const ChangePoint& step) { return step.effects.empty(); });
}

}  // namespace perfsheriff::bisection
