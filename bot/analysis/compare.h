// Compares two builds: either from interleaved rounds, which can prove a change, or from two result
// files. A change is real if its estimate passes the threshold and its confidence interval excludes
// half the threshold.
//
// Rounds are compared by a group sequential paired t-test on their log ratios, so drift cancels.
// The error rate is divided among the interim analyses and the series (Bonferroni). The interval is
// widened by 1% for memory layout, or by half the threshold if that is less.
//
// Bursts of interference would swamp a plain t-test, and a rank test needs dozens of rounds to
// reach our error rate. But a burst only ever slows a run, so each build's undisturbed level can be
// estimated from its better runs alone. Rounds with a run far from that level are excluded, by a
// rule that does not depend on which build is faster. As a safeguard, a real change also needs six
// more rounds that agree than disagree, counting the excluded ones.
//
// A series is unchanged if its 95% interval lies within the threshold. At the last analysis, it is
// enough that its estimate does, and that its interval lies within 1.5 times the threshold.
//
// A geometric mean's threshold is near its noise, and a change of just that size would be missed
// every other time. So its change is real on weaker terms, all of which must hold:
// - the estimate passes three quarters of the threshold;
// - the 95% interval reaches the threshold;
// - the interval at the Bonferroni-corrected error rate excludes a quarter of the threshold.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bot/model/comparison.h"
#include "bot/model/task.h"
#include "core/model/measurement.h"

namespace perfsheriff::analysis {

// The family-wise error rate: the probability that a comparison calls any change real that is at
// most half its threshold, or a quarter for a geometric mean.
inline constexpr double kFalsePositiveRate = 0.001;

// The numbers of rounds after which the test is evaluated. Three rounds can show that a series is
// unchanged. Proving a change takes six.
inline constexpr std::array kInterimAnalyses = {3, 6, 10, 15, 22, 32, 48};

// One series' measurements in one round. Null where a successful run did not report it.
struct MeasurementPair {
  const Measurement* before = nullptr;
  const Measurement* after = nullptr;
};

// The smallest share of its threshold at which a geometric mean's change can be real.
inline constexpr double kLeastGeomeanShare = 0.75;

// How soon a series may be called unchanged.
enum class UnchangedRule {
  WithinThreshold,  // Once its 95% interval lies within the threshold.
  // Also as soon as the estimate is well within the threshold, and 1.5 times the threshold is
  // unlikely (stopping for futility). This suits a nightly's alarm, which comes again if the change
  // lasts.
  StopEarly
};

// Tests one series. Further rounds are needed only if the verdict is `Inconclusive`.
Comparison compare_rounds(const SeriesThreshold& target, std::span<const MeasurementPair> rounds,
                          std::size_t series_under_test,
                          UnchangedRule rule = UnchangedRule::WithinThreshold);

// Gives a measurement's series and threshold, or nothing to leave the measurement out.
using TargetOf = std::function<std::optional<SeriesThreshold>(const Measurement&)>;

// Compares two result files. Returns a row for each name and metric, in the files' order. With a
// single value on either side, the threshold alone decides. Samples give each row a 95% Welch
// interval. They come from one process on each side, so the interval does not cover a change in the
// machine.
std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        const TargetOf& target_of);
std::vector<Comparison> compare_results(const Results& before, const Results& after,
                                        double threshold);

// The geometric mean of after / before, minus one, over the rows with two positive values, except
// those of derived series. If the rows disagree on which direction is better, those for which
// higher is better are inverted, so that a rise is always a regression.
std::optional<double> geomean_change(std::span<const Comparison> rows);

// A measurement's status. Unset if there is no measurement, or it was skipped. A negative time is a
// failure: some harnesses report one that way, and it must never count as a speed-up.
std::optional<Status> status_of(const Measurement* measurement);

// The row for a series that lacks a value on either side, or whose units differ. Unset if the two
// values can be compared.
std::optional<Comparison> compare_without_values(const Series& series, const Measurement* before,
                                                 const Measurement* after);

// The row for two values, judged by the threshold alone.
Comparison compare_values(const SeriesThreshold& target, double before, double after);

// The margin that memory layout adds to an interval. Two builds of the same code differ by about
// half a percent each, and no number of rounds averages that out. A threshold too small for this
// margin is taken to mean that the user controls the layout.
double layout_allowance(double threshold);

// Whether the interval lies wholly beyond half the threshold, on one side.
bool excludes_half(Interval interval, double threshold);

// Regressed or Improved, or Incomparable if it is unknown which direction is better.
Verdict verdict_for_move(Better better, double move);

}  // namespace perfsheriff::analysis
