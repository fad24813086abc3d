#include "bot/analysis/bisect/search_order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

namespace perfsheriff::bisection {
namespace {

constexpr std::size_t kExtraBuilds = 2;
// A step with fewer builds on one side usually needs rebuilds (support.h), which count as well. A
// longer range needs one more.
constexpr std::size_t kBuildsASide = 3;
constexpr std::size_t kLongRange = 256;

// How many commits can still be told apart within the limit on builds, once so many builds lie
// before and after them.
class Capacity {
 public:
  explicit Capacity(std::size_t commits)
      : limit_(2 + static_cast<std::size_t>(std::bit_width(commits / 2)) + kExtraBuilds),
        table_(limit_ + 2, std::vector<std::size_t>(limit_ + 2)) {
    const std::size_t a_side = kBuildsASide + (commits > kLongRange ? 1 : 0);
    for (std::size_t before = limit_; before > 0; --before) {
      for (std::size_t after = limit_; after > 0; --after) {
        const std::size_t rebuilds = a_side - std::min({a_side, before, after});
        if (before + after + rebuilds > limit_) continue;
        const std::size_t earlier = table_[before][after + 1];
        const std::size_t later = table_[before + 1][after];
        table_[before][after] = earlier > 0 && later > 0 ? earlier + later : 1;
      }
    }
  }

  std::size_t with(std::size_t before, std::size_t after) const {
    return before + after > limit_ ? 0 : table_[before][after];
  }

 private:
  std::size_t limit_;
  std::vector<std::vector<std::size_t>> table_;
};

// `sums` has the total weight up to each position. The two parts get at most so many commits. If
// they cannot, the node is halved.
Position best_split(std::span<const double> sums, Range node, std::size_t most_earlier,
                    std::size_t most_later) {
  const Position first = node.bad - std::min(most_later, node.candidates() - 1);
  const Position last = node.good + std::min(most_earlier, node.candidates() - 1);
  const double total = sums[node.bad] - sums[node.good];
  Position best = node.good + node.candidates() / 2;
  double best_worth = 0;
  for (Position position = first; position <= last; ++position) {
    const double before = (sums[position] - sums[node.good]) / total;
    const double bits = -before * std::log2(before) - (1 - before) * std::log2(1 - before);
    const double needed_for_proof = (sums[position + 1] - sums[position - 1]) / total;
    if (bits + needed_for_proof > best_worth) {
      best = position;
      best_worth = bits + needed_for_proof;
    }
  }
  return best;
}

}  // namespace

Position first_in_search_order(std::span<const double> weights, Range range) {
  std::vector<double> sums(weights.size() + 1);
  std::partial_sum(weights.begin(), weights.end(), sums.begin() + 1);
  Range node{0, weights.size()};
  const Capacity capacity(weights.size());
  for (std::size_t before = 1, after = 1;;) {
    const Position split =
        best_split(sums, node, capacity.with(before, after + 1), capacity.with(before + 1, after));
    if (split > range.good && split < range.bad) return split;
    (split <= range.good ? node.good : node.bad) = split;
    ++(split <= range.good ? before : after);
  }
}

double prior_share(std::span<const double> weights, Position last, Range range) {
  const double by_length = static_cast<double>(range.candidates()) / static_cast<double>(last);
  if (weights.empty()) return by_length;
  const std::span<const double> own = weights.subspan(range.good, range.candidates());
  const double by_weight =
      std::reduce(own.begin(), own.end()) / std::reduce(weights.begin(), weights.end());
  return (by_length + by_weight) / 2;
}

}  // namespace perfsheriff::bisection
