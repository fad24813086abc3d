// A night's look at a series whose points are a chain of ratios (bot/cases/chain.h). An error in
// one ratio stays in every later point, so the noise is a random walk: the last link says more
// than the level before it, and a slow rise says less than in a series of plain measurements.
#pragma once

#include <optional>
#include <span>

#include "bot/analysis/suspect.h"

namespace perfsheriff {

// As `suspect`.
std::optional<Suspicion> suspect_chained(std::span<const Point> window, const Watch& watch,
                                         double threshold);

}  // namespace perfsheriff
