// Chooses the commit to build inside a range, around those that are of no use.
#pragma once

#include <set>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// `blind` holds the positions that build, but cannot be measured.
bool can_probe(const Search& search, const std::set<Position>& blind, Range range);

// The position that promises most for its cost, where the best split would leave `share` of the
// range before it, and measuring it would cost `runs_cost`. Needs `can_probe`.
Position choose_probe(const Search& search, const std::set<Position>& blind, Range range,
                      double share, Duration runs_cost);

}  // namespace perfsheriff::bisection
