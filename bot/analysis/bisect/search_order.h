// The order in which commits are built when some are likelier culprits than others.
//
// The weights (Search::weights) define one fixed binary search tree over the range. Each node
// splits its commits into about equal weights, and prefers to build a heavy commit or its parent,
// since the proof needs both anyway.
//
// However wrong the weights are, no culprit may take over two builds more than it would in plain
// bisection. That limit includes the rebuilds that a search at a terminal needs (support.h), so a
// node considers only the splits that keep every commit within its limit.
//
// The posterior ignores the weights, so a likely commit needs the same runs as any other.
#pragma once

#include <span>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// The position inside the range that is nearest to the tree's root, or its middle if there are no
// weights. Requires two candidates.
Position first_in_search_order(std::span<const double> weights, Range range);

}  // namespace perfsheriff::bisection
