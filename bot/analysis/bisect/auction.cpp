#include "bot/analysis/bisect/auction.h"

#include <algorithm>
#include <cmath>

namespace perfsheriff::bisection {
namespace {

constexpr Duration kLeastRunCost{1e-3};
// With two runs, a build can at least disagree with itself.
constexpr int kLeastRounds = 2;
// Past this, a job should have stopped to see whether it had answered its question.
constexpr int kMostRounds = 40;

Duration builds_cost(const Search& search, const std::vector<Position>& positions) {
  return search.build_cost * std::ranges::count_if(positions, [&](Position position) {
           return !search.keeps_builds || !search.built.contains(position);
         });
}

}  // namespace

Duration run_cost(const Search& search) { return std::max(search.run_cost, kLeastRunCost); }

Duration cost_of(const Search& search, const NextJob& job) {
  return builds_cost(search, job.positions) + run_cost(search) * job.positions.size() * job.rounds;
}

int rounds_for(const Search& search, double wanted) {
  if (!search.keeps_builds) {  // Runs that may be wanted later would need their builds again.
    wanted = std::max(2 * wanted, search.build_cost / run_cost(search) / 2);
  }
  return static_cast<int>(std::clamp<double>(std::round(wanted), kLeastRounds, kMostRounds));
}

void Auction::offer(NextJob job, double gain, Duration later) {
  // A build that once ran may have been evicted since, and then failed to build again.
  const auto lost = [&](Position position) { return search_.unbuildable.contains(position); };
  if (std::ranges::any_of(job.positions, lost)) return;
  std::ranges::sort(job.positions);
  const double rate = gain / (cost_of(search_, job) + later).count();
  if (search_.budget_left) {
    const Duration for_runs = *search_.budget_left - builds_cost(search_, job.positions);
    const double affordable = for_runs / (run_cost(search_) * job.positions.size());
    if (affordable < std::min(job.rounds, kLeastRounds)) {
      refused_ = true;
      return;
    }
    job.rounds = static_cast<int>(std::min<double>(job.rounds, affordable));
  }
  if (best_ && rate <= best_rate_) return;
  best_ = std::move(job);
  best_rate_ = rate;
}

}  // namespace perfsheriff::bisection
