#include "bot/analysis/chained.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bot/analysis/statistics.h"

namespace perfsheriff {
namespace {

// Every walk strays past any bar in the end, and twice its usual reach takes it four times as long.
constexpr double kReaches = 2;
// In thresholds. However noisy the links, a creep of this size is measured against its start.
constexpr double kLargestStray = 2;

bool may_be_the_walk(const Suspicion& creep, std::span<const Point> window, const Noise& noise,
                     double threshold) {
  const auto links = static_cast<double>(std::ranges::count_if(
      window, [&](const Point& point) { return point.position > creep.against.position; }));
  // `usual` is the deviation of a point, of which a jump holds two.
  const double link = noise.usual.value_or(0) * std::numbers::sqrt2;
  return !passes(relative_move(creep.before, creep.after.value()),
                 std::min(kReaches * link * std::sqrt(links), kLargestStray * threshold));
}

}  // namespace

std::optional<Suspicion> suspect_chained(std::span<const Point> window, const Watch& watch,
                                         double threshold) {
  const Noise noise = noise_of(window, watch, threshold);
  if (window.size() > 2 && window.back().value) {
    if (auto link = suspect(window.last(2), watch, noise.smallest_change)) return link;
  }
  const std::optional<Suspicion> found = suspect(window, watch, threshold);
  const bool is_creep = found && found->kind == SignalKind::Creep;
  return is_creep && may_be_the_walk(*found, window, noise, threshold) ? std::nullopt : found;
}

}  // namespace perfsheriff
