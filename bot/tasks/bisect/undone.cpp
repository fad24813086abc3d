// A change that lands, is reverted and lands again makes three steps. Only the last one stands.

#include <algorithm>
#include <cmath>

#include "bot/tasks/bisect/inquiry.h"
#include "bot/tasks/bisect/shares.h"

namespace perfsheriff::bisection {
namespace {

// Large changes are measured less exactly than the threshold.
constexpr double kLeftOverShare = 0.1;

bool cancels(const Comparison& later, const Comparison& earlier, double threshold) {
  if (later.series.key != earlier.series.key || later.verdict == earlier.verdict ||
      !is_a_percentage(later) || !is_a_percentage(earlier)) {
    return false;
  }
  const double size = std::log1p(*earlier.change);
  return std::abs(size + std::log1p(*later.change)) <
         std::max(std::log1p(threshold), kLeftOverShare * std::abs(size));
}

// The index of the step before `later` that this effect of `later` undoes. Where its size
// leaves a choice, or where it would excuse a regression, the two must also share a file.
std::optional<std::size_t> step_undone_by(Searcher& searcher, std::span<const Step> steps,
                                          std::size_t later, const Comparison& effect,
                                          const Line& line) {
  const double threshold = searcher.targets_of({&effect, 1})[0].threshold;
  const std::vector<Commit> commits = line.suspect_at(steps[later]).commits;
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
  if (candidates.size() == 1 && effect.verdict == perfsheriff::Verdict::Improved)
    return candidates[0];

  const auto paths_of = [&](std::size_t index) {
    const auto [good, bad] = steps[index].range;
    return searcher
        .ask(DifferenceQuestion{line.part, line.commits[good].sha, line.commits[bad].sha})
        .paths;
  };
  const std::vector<std::string> own = paths_of(later);
  std::erase_if(candidates, [&](std::size_t index) {
    return std::ranges::find_first_of(own, paths_of(index)) == own.end();
  });
  return candidates.size() == 1 ? std::optional(candidates[0]) : std::nullopt;
}

}  // namespace

void Inquiry::set_aside_undone(std::vector<Step>& steps, const Line& line) {
  for (std::size_t later = 1; later < steps.size(); ++later) {
    for (const Comparison& effect : std::vector(steps[later].effects)) {
      const auto earlier = step_undone_by(searcher_, steps, later, effect, line);
      if (!earlier) continue;
      for (Step* step : {&steps[*earlier], &steps[later]}) {
        const auto own = std::ranges::find(step->effects, effect.series, &Comparison::series);
        Suspect undone = line.suspect_at(*step);
        undone.effects = {*own};
        findings_.add_undone(undone);
        step->effects.erase(own);
      }
    }
  }
  std::erase_if(steps, [](const Step& step) { return step.effects.empty(); });
}

}  // namespace perfsheriff::bisection
