// The two series that sum up other values: a suite cell's geometric mean, and a benchmark's tail.
//
// The geometric mean shows a small slowdown of many benchmarks, because their noise averages out.
// It is an index, as of prices: only the ratios of the benchmarks that both sides have enter it, so
// a benchmark that comes or goes does not move it.
//
// The tail is the mean of the slowest quarter of a benchmark's samples (the expected shortfall). A
// percentile would miss a second mode that stays on one side of it, while this grows with both the
// mode's share and its distance.
//
// Either also moves when the benchmarks that it is made of move. That is no news, so such a move is
// "explained", and is not reported again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bot/model/comparison.h"
#include "bot/model/task.h"
#include "core/model/measurement.h"

namespace perfsheriff::analysis {

// With fewer timings, the mean is hardly steadier than a single benchmark.
inline constexpr std::size_t kMinGeomeanTimings = 10;

// The logarithms of times in seconds, by benchmark and metric.
using Timings = std::map<std::pair<std::string, std::string>, double>;

// Collects one timing for each benchmark: its `time`, or else its first other time or rate in
// alphabetical order. A rate is inverted.
class TimingCollector {
 public:
  // Ignores a series that is derived, or is no speed, and a value that is not positive.
  void add(const Series& series, std::optional<double> value);
  const Timings& timings() const { return timings_; }

 private:
  Timings timings_;
};

// `timings` must not be empty.
double geometric_mean(const Timings& timings);
// The timings of `one` that `other` has too.
Timings shared_timings(const Timings& one, const Timings& other);
// The geometric mean of after / before, over the timings that both have. Unset if that is less than
// half of `before`.
std::optional<double> geomean_ratio(const Timings& before, const Timings& after);

// A steadier stand-in for a geometric mean's points, for screening: how far the median benchmark is
// from its usual level on each night. A few noisy benchmarks can swamp the mean of a single night,
// but not this. It has the scale of the points from `baseline` on. Only benchmarks with a value on
// each of the nights count, and the result is empty if those are too few.
struct TimingHistory {
  Better better = Better::Lower;
  std::span<const Point> points;  // Oldest first.
};
std::vector<Point> median_index(std::span<const Point> geomean, std::int64_t baseline,
                                std::span<const TimingHistory> benchmarks);

Series geomean_series(const CellKey& cell);

// The geometric mean's row for a comparison of two result files, from the rows of one cell. Unset
// if they have too few timings.
std::optional<Comparison> compare_geomean(std::span<const Comparison> rows, double threshold);

// Unset unless the measurement is a time with enough samples.
std::optional<Measurement> tail_of(const Measurement& measurement);

// Whether `row`, a geometric mean or a tail that has changed, is explained by those of `rows` that
// regressed or improved: without their changes, too little of it is left.
bool is_explained(const Comparison& row, double threshold, std::span<const Comparison> rows);
// The same for changes that are only suspected. It takes every row whose change is set as one that
// moved, so it asks for more: less than half of a geometric mean's threshold may be left.
bool seems_explained(const Comparison& row, double threshold, std::span<const Comparison> rows);

}  // namespace perfsheriff::analysis
