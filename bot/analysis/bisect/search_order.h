// The order in which commits are built when some are likelier culprits than others.
//
// The weights (Search::weights) define one fixed binary search tree over the range. Each node
// splits its commits into about equal weights, and prefers to build a heavy commit or its parent,
// since the proof needs both anyway. Plain bisection takes at least floor(log2 n) builds between
// the ends, and the tree is at most two levels deeper than that, however wrong the weights are.
//
// The posterior ignores the weights, so a likely commit needs the same runs as any other.
#pragma once

#include <span>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// The position inside the range that is nearest to the tree's root. Requires two candidates.
Position first_in_search_order(std::span<const double> weights, Range range);

// The value for StepSupport::share: half by the range's weight, and half by its length. The shares
// of all commits add up to one, so varying builds are no likelier to get somebody blamed than
// without weights.
double prior_share(std::span<const double> weights, Position last, Range range);

}  // namespace perfsheriff::bisection
