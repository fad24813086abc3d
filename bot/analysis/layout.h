// Tests whether a change goes away when both sides are built in many random layouts. Each layout is
// one observation, however often it was run, and the sides' layouts are independent.
//
// A wide confidence interval proves nothing, so the null hypothesis is that at least half of the
// observed change is real: in every layout, the new side is slower by that much. Either of two
// one-sided tests may reject it:
//
// - Welch's t-test, which suits values that vary smoothly.
// - An exact exceedance test (Rosenbaum's), which counts the new side's values that beat all of the
//   old side's, once those are slowed by half the change. Layouts often fall into a fast and a slow
//   group, where the t-test needs about four times as many builds.
//
// As safeguards, the means must also differ by less than half the change, and the best quarters of
// the two sides by less than the threshold. The second catches a real change that came together
// with a larger effect of layout.
//
// The same tests, turned around, show that a change persists.
#pragma once

#include <array>
#include <span>

#include "bot/model/code_finding.h"

namespace perfsheriff::analysis {

// The numbers of layouts on each side after which the test is evaluated.
inline constexpr std::array kLayoutAnalyses = {6, 10, 16, 24, 32};

// An upper bound, over all those analyses, on the probability that a change is said to go away
// although exactly half of it is real. The more of it is real, the lower the probability.
inline constexpr double kLayoutErrorRate = 0.05;

// The level of a side's good layouts. Unlike the mean of all, it hardly depends on how many slow
// layouts were drawn.
double mean_of_best_quarter(std::span<const double> values);

// The values are logarithms of costs, such as times, with at least two on each side. `observed` is
// the change that is to be explained, on the same scale, and may be negative. Returns GoesAway,
// Persists or Undecided.
LayoutOutcome test_layouts(std::span<const double> before, std::span<const double> after,
                           double observed, double threshold);

}  // namespace perfsheriff::analysis
