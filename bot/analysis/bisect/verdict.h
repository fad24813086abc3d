// Puts what the tracks hold into a verdict and its words.
#pragma once

#include <vector>

#include "bot/analysis/bisect/track.h"

namespace perfsheriff::bisection {

// The stretches that probably hold a change which has no culprit yet, in order and apart.
std::vector<Range> narrowed_ranges(const std::vector<Track>& tracks);

// In order of position.
std::vector<Culprit> proven_culprits(const Search& search, const std::vector<Track>& tracks);

// Why no further job is asked for.
enum class Ending { NothingToLearn, StoppedEarly, OutOfBudget, TooLong };

Verdict verdict_of(const Search& search, const std::vector<Track>& tracks, Ending ending);

}  // namespace perfsheriff::bisection
