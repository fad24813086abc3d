// Chooses the next job. Each track proposes what would lessen its doubt: a build inside a suspect
// gap, more runs of a build whose side is unclear, or fresh rounds of an accused commit and its
// parent. The proposal that promises the most information for each second wins.
#pragma once

#include <vector>

#include "bot/analysis/bisect/auction.h"
#include "bot/analysis/bisect/track.h"

namespace perfsheriff::bisection {

// The first job, and any that is needed until both ends have told what they can.
Plan plan_ends(const Search& search);
Plan plan_next(const Search& search, const std::vector<Track>& tracks);

// A guess at the cost of `job` and of all that follows it.
Duration cost_left(const Search& search, const std::vector<Track>& tracks, const NextJob& job);

}  // namespace perfsheriff::bisection
