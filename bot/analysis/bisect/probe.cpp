#include "bot/analysis/bisect/probe.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

namespace perfsheriff::bisection {
namespace {

// After this many useless commits in one range, those between them are taken to be so too. The
// edges of the stretch are still found exactly.
constexpr std::size_t kMostUselessTried = 20;
// A broken build tends to stay broken: a commit this far from one is as likely broken as not.
constexpr double kLeastStretch = 2;
constexpr double kStretchShare = 0.02;
// The chance that a commit between two broken ones builds is this much smaller again.
constexpr double kBetweenBroken = 0.1;

std::vector<Position> useless_inside(const Search& search, const std::set<Position>& blind,
                                     Range range) {
  std::vector<Position> useless;
  std::set_union(search.unbuildable.upper_bound(range.good),
                 search.unbuildable.lower_bound(range.bad), blind.upper_bound(range.good),
                 blind.lower_bound(range.bad), std::back_inserter(useless));
  return useless;
}

double chance_of_use(const std::vector<Position>& useless, Position position, Position last) {
  if (useless.empty()) return 1;
  const auto next = std::ranges::lower_bound(useless, position);
  const bool between = next != useless.begin() && next != useless.end();
  if (between && useless.size() >= kMostUselessTried) return 0;
  Position nearest = last;
  if (next != useless.end()) nearest = *next - position;
  if (next != useless.begin()) nearest = std::min(nearest, position - *std::prev(next));
  const auto distance = static_cast<double>(nearest);
  const double stretch = std::max(kLeastStretch, kStretchShare * static_cast<double>(last));
  return distance / (distance + stretch) * (between ? kBetweenBroken : 1);
}

}  // namespace

bool can_probe(const Search& search, const std::set<Position>& blind, Range range) {
  const std::vector<Position> useless = useless_inside(search, blind, range);
  if (useless.size() < kMostUselessTried) return useless.size() + 1 < range.candidates();
  return useless.front() > range.good + 1 || useless.back() + 1 < range.bad;
}

Position choose_probe(const Search& search, const std::set<Position>& blind, Range range,
                      double share, Duration runs_cost) {
  const std::vector<Position> useless = useless_inside(search, blind, range);
  const auto length = static_cast<double>(range.candidates());
  const double ideal = std::clamp(share * length, 1.0, length - 1);
  const double cheapness_if_built = 1 + search.build_cost / runs_cost;
  Position best = range.good;
  double best_worth = 0;
  for (Position position = range.good + 1; position < range.bad; ++position) {
    const auto offset = static_cast<double>(position - range.good);
    // One at the ideal split, and falling like the split's entropy towards either end.
    const double miss = (offset - ideal) / (offset < ideal ? ideal : length - ideal);
    const double worth = (1 - miss * miss) * chance_of_use(useless, position, search.last) *
                         (search.built.contains(position) ? cheapness_if_built : 1);
    if (worth > best_worth) {
      best = position;
      best_worth = worth;
    }
  }
  return best;
}

}  // namespace perfsheriff::bisection
