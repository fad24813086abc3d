// Chooses the next job. Each track proposes what would lessen its doubt: a build inside a suspect
// gap, more runs of a build whose side is unclear, or fresh rounds of an accused commit and its
// parent. The proposal that promises the most information for each second wins.
//
// The largest regression that still stands is followed first, since somebody is waiting for it.
#pragma once

#include <vector>

#include "bot/analysis/bisect/auction.h"
#include "bot/analysis/bisect/track.h"

namespace perfsheriff::bisection {

// The first job, and any that is needed until both ends have told what they can.
Plan plan_ends(const Search& search);
// Whether the ends need more runs before anything else is built.
bool needs_more_of_the_ends(const Search& search, const std::vector<Track>& tracks);
Plan plan_next(const Search& search, const std::vector<Track>& tracks);

// As NextJob::cost_left.
std::optional<Duration> cost_left(const Search& search, const std::vector<Track>& tracks,
                                  const NextJob& job);

}  // namespace perfsheriff::bisection
