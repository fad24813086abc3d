#include "bot/analysis/bisect/search_order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

namespace perfsheriff::bisection {
namespace {

// `sums` has the total weight up to each position. Neither part gets more than `largest_part`
// commits.
Position best_split(std::span<const double> sums, Range node, std::size_t largest_part) {
  const std::size_t reach = std::min(largest_part, node.candidates() - 1);
  const double total = sums[node.bad] - sums[node.good];
  Position best = node.good + node.candidates() / 2;
  double best_worth = 0;
  for (Position position = node.bad - reach; position <= node.good + reach; ++position) {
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
  // Parts of this size take floor(log2 n) + 1 further builds.
  for (std::size_t largest_part = 2 * std::bit_floor(weights.size());; largest_part /= 2) {
    const Position split = best_split(sums, node, largest_part);
    if (split > range.good && split < range.bad) return split;
    (split <= range.good ? node.good : node.bad) = split;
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
