// The series that no harness reports, and that perfsheriff derives from a suite cell's runs:
//
//   name          metric           what it is
//   (suite)       peak_memory, …   the usage of a whole run (core/model/job.h)
//   (geomean)     time             the geometric mean of the cell's timings
//   a benchmark   time_tail        the mean of the benchmark's slowest samples
//
// They are stored, confirmed and bisected like any other series. The statistics are in
// bot/analysis/aggregates.h, and bot/tasks/derive.h adds them to a task's runs.
#pragma once

#include <optional>
#include <string_view>

#include "bot/model/series.h"
#include "core/model/job.h"

namespace perfsheriff {

inline constexpr std::string_view kSuiteName = "(suite)";
inline constexpr std::string_view kGeomeanName = "(geomean)";
inline constexpr std::string_view kTimeMetric = "time";
inline constexpr std::string_view kTailMetric = "time_tail";

enum class SeriesKind { Reported, Usage, Geomean, Tail };

SeriesKind series_kind(std::string_view name, std::string_view metric);
inline SeriesKind series_kind(const SeriesKey& key) { return series_kind(key.name, key.metric); }
inline bool is_derived(const SeriesKey& key) { return series_kind(key) != SeriesKind::Reported; }

// Whether the series has a value only in a run of all of its cell's benchmarks.
bool needs_whole_suite(const SeriesKey& key);

// Unset for a series of another kind.
std::optional<Usage> usage_of(const SeriesKey& key);
std::string_view unit_of(Usage usage);

// The threshold for a series that is at `level`. A usage must also change by a minimum amount, such
// as 16 MiB of memory, which raises the threshold of a small value.
double threshold_at(const SeriesKey& key, double threshold, std::optional<double> level);

}  // namespace perfsheriff
