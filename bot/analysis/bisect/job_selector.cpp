#include "bot/analysis/bisect/job_selector.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "bot/analysis/bisect/search_order.h"

namespace perfsheriff::bisection {
namespace {

constexpr Duration kMinRunCost{1e-3};
// Two runs are the fewest that show a build's noise.
constexpr int kMinRounds = 2;
// A longer job could have answered its question well before its end.
constexpr int kMaxRounds = 40;

Duration builds_cost(const Search& search, const std::vector<Position>& positions) {
  return search.build_cost * std::ranges::count_if(positions, [&](Position position) {
           return !search.keeps_builds || !search.built.contains(position);
         });
}

// Once this many commits of one range have proved unusable, those between them are assumed to be
// unusable too. The edges of the stretch are still found exactly.
constexpr std::size_t kMaxUnusableTried = 20;
// Broken commits come in stretches. A commit at this distance from a broken one is as likely broken
// as not. The distance is a share of the whole range, with a minimum.
constexpr double kMinStretch = 2;
constexpr double kStretchShare = 0.02;
// A further factor on the probability of building, for a commit between two broken ones.
constexpr double kBetweenBroken = 0.1;

// A split this near the middle is meant to halve its interval, and follows the fixed search order.
// Others aim at a neighbouring interval.
constexpr double kNearTheMiddle = 0.25;

std::vector<Position> unusable_inside(const Search& search, const std::set<Position>& unmeasurable,
                                      Range range) {
  std::vector<Position> unusable;
  std::set_union(search.unbuildable.upper_bound(range.good),
                 search.unbuildable.lower_bound(range.bad), unmeasurable.upper_bound(range.good),
                 unmeasurable.lower_bound(range.bad), std::back_inserter(unusable));
  return unusable;
}

double probability_usable(const std::vector<Position>& unusable, Position position, Position last) {
  if (unusable.empty()) return 1;
  const auto next = std::ranges::lower_bound(unusable, position);
  const bool between = next != unusable.begin() && next != unusable.end();
  if (between && unusable.size() >= kMaxUnusableTried) return 0;
  Position nearest = last;
  if (next != unusable.end()) nearest = *next - position;
  if (next != unusable.begin()) nearest = std::min(nearest, position - *std::prev(next));
  const auto distance = static_cast<double>(nearest);
  const double stretch = std::max(kMinStretch, kStretchShare * static_cast<double>(last));
  return distance / (distance + stretch) * (between ? kBetweenBroken : 1);
}

// As a distance from the range's good end.
double ideal_split(const Search& search, Range range, double share) {
  if (search.keeps_builds && std::abs(share - 0.5) < kNearTheMiddle) {
    return static_cast<double>(first_in_search_order(search.weights, range) - range.good);
  }
  const auto length = static_cast<double>(range.candidates());
  return std::clamp(share * length, 1.0, length - 1);
}

}  // namespace

Duration run_cost(const Search& search) { return std::max(search.run_cost, kMinRunCost); }

Duration job_cost(const Search& search, const NextJob& job) {
  return builds_cost(search, job.positions) + run_cost(search) * job.positions.size() * job.rounds;
}

int rounds_for(const Search& search, double wanted) {
  if (!search.keeps_builds) {  // Further runs would need new builds, so request more now.
    wanted = std::max(2 * wanted, search.build_cost / run_cost(search) / 2);
  }
  return static_cast<int>(std::clamp<double>(std::round(wanted), kMinRounds, kMaxRounds));
}

void JobSelector::offer(NextJob job, double gain, Duration later) {
  // A build that once ran may have been evicted since, and then failed to build again.
  const auto lost = [&](Position position) { return search_.unbuildable.contains(position); };
  if (std::ranges::any_of(job.positions, lost)) return;
  std::ranges::sort(job.positions);
  const double rate = gain / (job_cost(search_, job) + later).count();
  if (search_.budget_left) {
    const Duration for_runs = *search_.budget_left - builds_cost(search_, job.positions);
    const double affordable = for_runs / (run_cost(search_) * job.positions.size());
    if (affordable < std::min(job.rounds, kMinRounds)) {
      refused_ = true;
      return;
    }
    job.rounds = static_cast<int>(std::min<double>(job.rounds, affordable));
  }
  if (best_ && rate <= best_rate_) return;
  best_ = std::move(job);
  best_rate_ = rate;
}

bool can_probe(const Search& search, const std::set<Position>& unmeasurable, Range range) {
  const std::vector<Position> unusable = unusable_inside(search, unmeasurable, range);
  if (unusable.size() < kMaxUnusableTried) return unusable.size() + 1 < range.candidates();
  return unusable.front() > range.good + 1 || unusable.back() + 1 < range.bad;
}

Position choose_probe(const Search& search, const std::set<Position>& unmeasurable, Range range,
                      double share, Duration runs_cost) {
  const std::vector<Position> unusable = unusable_inside(search, unmeasurable, range);
  const auto length = static_cast<double>(range.candidates());
  const double ideal = ideal_split(search, range, share);
  const double cheapness_if_built = 1 + search.build_cost / runs_cost;
  Position best = range.good;
  double best_worth = 0;
  for (Position position = range.good + 1; position < range.bad; ++position) {
    const auto offset = static_cast<double>(position - range.good);
    // The value is 1 at the ideal split, and falls towards either end as the split's entropy does.
    const double miss = (offset - ideal) / (offset < ideal ? ideal : length - ideal);
    const double worth = (1 - miss * miss) * probability_usable(unusable, position, search.last) *
                         (search.built.contains(position) ? cheapness_if_built : 1);
    if (worth > best_worth) {
      best = position;
      best_worth = worth;
    }
  }
  return best;
}

}  // namespace perfsheriff::bisection
