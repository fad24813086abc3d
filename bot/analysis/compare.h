// Verdicts on two builds: from interleaved rounds, which convict, or from two result files.
//
// Rounds are judged by a paired t-test on the logarithms of their ratios, so drift cancels. Bursts
// of interference would swamp that test, and a rank test needs dozens of rounds to reach our error
// rate. But a burst only ever slows a run, so each build's calm level can be told from its better
// runs alone. Rounds with a run far from that level are set aside, by a rule that cannot see which
// build is the faster.
//
// A change is real when its estimate passes the threshold and its interval excludes half of it.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bot/domain/comparison.h"
#include "bot/domain/task.h"
#include "core/model/measurement.h"

namespace perfsheriff {

// The chance that a comparison calls any change real that is at most half its threshold. It is
// shared out among the looks and the series.
inline constexpr double kFalseConvictionRate = 0.001;

// The numbers of rounds at which to judge. Three can clear a build; it takes six to convict one.
inline constexpr std::array kLooks = {3, 6, 10, 15, 22, 32, 48};

// One series in one round. Null where a run that ended well did not report it.
struct Round {
  const Measurement* before = nullptr;
  const Measurement* after = nullptr;
};

// More rounds can change the verdict `Inconclusive`, and need not be run for any other.
Comparison compare_rounds(const Target& target, std::span<const Round> rounds,
                          std::size_t series_under_test);

// The series and threshold of a measurement. Unset leaves it out.
using TargetOf = std::function<std::optional<Target>(const Measurement&)>;

// A row for each name and metric, in the files' order. With one value on either side the threshold
// alone decides. Samples give each row a 95% interval of its own; as they come from one process a
// side, it does not cover a change in the machine.
std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        const TargetOf& target_of);
std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        double threshold);

// The geometric mean of after / before, less one, over the rows with two positive values. Where
// rows disagree on what is better, those for which higher is better are inverted, so that a rise
// is then always a loss.
std::optional<double> geomean_change(std::span<const Comparison> rows);

}  // namespace perfsheriff
