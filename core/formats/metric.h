// Infers a value's metric, unit and direction from the little that its file says, such as a unit or
// a column's heading. All readers and `perfsheriff detect` use these functions, so they agree.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/units.h"

namespace perfsheriff::formats {

// What a value measures, and the unit in which the file gives it.
struct Metric {
  std::string name;
  Unit unit;
  Better better = Better::Lower;
};

// The metric "time", in the given unit.
Metric time_metric(std::string_view unit);
// A check that passes or fails, such as accuracy.
Metric pass_fail_metric(std::string name);

// For formats that give no direction, and a unit as free text or not at all. If `name` is empty,
// the metric is named after the unit: "time", "memory", "throughput" or "value". A missing unit or
// direction may be inferred from the name of the `benchmark`.
Metric guess_metric(std::string_view unit, std::string_view name, std::string_view benchmark = {});
// For a value without a unit or a metric. It is a time in seconds, unless the benchmark's name
// suggests otherwise.
Metric metric_for_bare_value(std::string_view benchmark);

// A metric's name or a column's heading describes the quantity, so a unit in it can be trusted. A
// benchmark's name mostly describes other things: "parse_bytes" and "sleep_10_ms" have no unit.
enum class NameKind { Metric, Benchmark };

// The unit at the end of "latency_ms", "time (µs)" or "tokens_per_second".
std::optional<Unit> unit_in_name(std::string_view name, NameKind kind);

// Infers the direction from words such as "throughput", "accuracy" or "misses". The last decisive
// word wins.
std::optional<Better> infer_direction(std::string_view words);

// The warning for a series whose direction is Better::Unknown.
std::string unknown_direction_warning(std::string_view benchmark, std::string_view unit);

// Splits a name into lower-case words of letters and digits.
std::vector<std::string> words_in_name(std::string_view name);
// Whether the word is "mean", "median", "p99" or similar.
bool is_statistic(std::string_view word);

}  // namespace perfsheriff::formats
