#include "bot/analysis/bisect/search_order.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

namespace perfsheriff::bisection {
namespace {

constexpr int kExtraBuilds = 2;
// Rebuilds count towards the limit (support.h). A step usually needs them if it has fewer builds on
// one side than this, or one more in a long range. It also needs one after so many builds in a row
// on one side, since an outside input may have changed before them.
constexpr int kBuildsASide = 3;
constexpr std::size_t kLongRange = 256;
constexpr int kLongStreak = 5;

// The builds on the way to a node of the tree.
struct BuildsSoFar {
  int before = 1;  // Those before the node's commits.
  int after = 1;
  int streak = 0;  // How many of the latest lie on one side. Negative for those before.

  BuildsSoFar with_one_before() const { return {before + 1, after, std::min(streak, 0) - 1}; }
  BuildsSoFar with_one_after() const { return {before, after + 1, std::max(streak, 0) + 1}; }
  auto operator<=>(const BuildsSoFar&) const = default;
};

// How many commits a node can hold, and still tell them apart within the limit on builds.
class Capacity {
 public:
  explicit Capacity(std::size_t commits)
      : limit_(2 + static_cast<int>(std::log2(static_cast<double>(commits))) + kExtraBuilds),
        a_side_(kBuildsASide + (commits > kLongRange ? 1 : 0)) {}

  std::size_t after(BuildsSoFar builds) {
    const int rebuilds = std::max(a_side_ - std::min(builds.before, builds.after),
                                  std::abs(builds.streak) >= kLongStreak ? 1 : 0);
    if (builds.before + builds.after + rebuilds > limit_) return 0;
    if (const auto found = known_.find(builds); found != known_.end()) return found->second;
    const std::size_t earlier = after(builds.with_one_after());
    const std::size_t later = after(builds.with_one_before());
    return known_[builds] = earlier > 0 && later > 0 ? earlier + later : 1;
  }

 private:
  int limit_;
  int a_side_;
  std::map<BuildsSoFar, std::size_t> known_;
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
  Capacity capacity(weights.size());
  for (BuildsSoFar builds;;) {
    const Position split = best_split(sums, node, capacity.after(builds.with_one_after()),
                                      capacity.after(builds.with_one_before()));
    if (split > range.good && split < range.bad) return split;
    (split <= range.good ? node.good : node.bad) = split;
    builds = split <= range.good ? builds.with_one_before() : builds.with_one_after();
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
