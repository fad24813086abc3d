#include "bot/analysis/bisect/search_order.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "bot/analysis/bisect/support.h"

namespace perfsheriff::bisection {
namespace {

constexpr int kExtraBuilds = 2;
// Rebuilds are forecast for the default confidence, and for a small step, which needs the most.
constexpr double kUsualMaxError = kBuildsShareOfError * 0.01;
constexpr double kForecastStep = 0.05;

Position middle_of(Range range) { return range.good + range.candidates() / 2; }

// The builds on the way to a node of the tree.
struct BuildsSoFar {
  int before = 1;  // Those before the node's commits.
  int after = 1;
  int streak = 0;  // How many of the latest lie on one side. Negative for those before.

  BuildsSoFar with_one_before() const { return {before + 1, after, std::min(streak, 0) - 1}; }
  BuildsSoFar with_one_after() const { return {before, after + 1, std::max(streak, 0) + 1}; }

  int count() const { return before + after; }

  // All builds of a search that ends here, at a commit with this StepSupport::share.
  int with_rebuilds(double share) const {
    BuildCounts least;
    if (matching_outside_change_probability(std::abs(streak)) > kUsualMaxError) {
      (streak > 0 ? least.before : least.after) = 1;
    }
    const BuildCounts rebuilds =
        plan_rebuilds({{before, after}, share, kForecastStep}, least, kUsualMaxError, kMaxRebuilds);
    return count() + rebuilds.before + rebuilds.after;
  }
};

class SearchTree {
 public:
  explicit SearchTree(std::span<const double> weights)
      : sums_(weights.size() + 1),
        limits_(weights.size() + 1),
        least_share_((1 - kShareByWeight) / static_cast<double>(weights.size())) {
    std::partial_sum(weights.begin(), weights.end(), sums_.begin() + 1);
    set_limits({0, weights.size()}, {});
  }

  // The most useful split among those that keep both parts within their limits.
  Position split_of(Range node, BuildsSoFar builds) const {
    const Range all_but_first{node.good + 1, node.bad};
    const Range all_but_last{node.good, node.bad - 1};
    const std::size_t most_later = capacity(all_but_first, From::Last, builds.with_one_before());
    const std::size_t most_earlier = capacity(all_but_last, From::First, builds.with_one_after());
    const double total = sums_[node.bad] - sums_[node.good];
    Position best = middle_of(node);
    double best_worth = 0;
    for (Position split = node.bad - most_later; split <= node.good + most_earlier; ++split) {
      const double before = (sums_[split] - sums_[node.good]) / total;
      const double bits = -before * std::log2(before) - (1 - before) * std::log2(1 - before);
      const double needed_for_proof = (sums_[split + 1] - sums_[split - 1]) / total;
      if (bits + needed_for_proof > best_worth) {
        best = split;
        best_worth = bits + needed_for_proof;
      }
    }
    return best;
  }

 private:
  enum class From { First, Last };

  // The most builds that a commit may take if it is the culprit.
  struct Limit {
    int to_reach = 0;
    int with_rebuilds = 0;
  };

  // Plays plain bisection. The extra builds are added to the fewest that it can take, with a share
  // of one. Its own tree always stays within the limits, so every node has a valid split.
  void set_limits(Range node, BuildsSoFar builds) {
    if (node.candidates() == 1) {
      limits_[node.bad] = {
          builds.count() + kExtraBuilds,
          std::max(builds.with_rebuilds(1) + kExtraBuilds, builds.with_rebuilds(least_share_))};
      return;
    }
    set_limits({node.good, middle_of(node)}, builds.with_one_after());
    set_limits({middle_of(node), node.bad}, builds.with_one_before());
  }

  // How many consecutive commits from one end of the range a node can tell apart within their
  // limits. It fills its nearer child first, and then the other.
  std::size_t capacity(Range range, From from, BuildsSoFar builds) const {
    if (range.candidates() == 0) return 0;
    const bool forwards = from == From::First;
    const Limit& limit = limits_[forwards ? range.good + 1 : range.bad];
    if (builds.count() > limit.to_reach ||
        builds.with_rebuilds(least_share_) > limit.with_rebuilds) {
      return 0;
    }
    const std::size_t near =
        capacity(range, from, forwards ? builds.with_one_after() : builds.with_one_before());
    if (near == 0) return 1;
    return near + (forwards
                       ? capacity({range.good + near, range.bad}, from, builds.with_one_before())
                       : capacity({range.good, range.bad - near}, from, builds.with_one_after()));
  }

  // These two are indexed by position.
  std::vector<double> sums_;  // The total weight up to each commit.
  std::vector<Limit> limits_;
  double least_share_;
};

}  // namespace

Position first_in_search_order(std::span<const double> weights, Range range) {
  if (weights.empty()) return middle_of(range);
  const SearchTree tree(weights);
  Range node{0, weights.size()};
  for (BuildsSoFar builds;;) {
    const Position split = tree.split_of(node, builds);
    if (split > range.good && split < range.bad) return split;
    (split <= range.good ? node.good : node.bad) = split;
    builds = split <= range.good ? builds.with_one_before() : builds.with_one_after();
  }
}

}  // namespace perfsheriff::bisection
