// What a figure measures, its unit and its direction, from whatever its file says of it. Every
// reader decides these here, and so does `detect`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/units.h"

namespace perfsheriff {

// What a figure measures, and in which unit it is written.
struct Metric {
  std::string name;
  Unit unit;
  Better better = Better::Lower;
};

// A benchmark's own time.
Metric time_metric(std::string_view unit);
// A check that passes or fails, such as accuracy.
Metric verdict_metric(std::string name);

// For formats that give a unit as free text, or none, and no direction. Without a `name`, the
// metric is called after the unit's kind. `benchmark` may show a missing unit or the direction.
Metric guess_metric(std::string_view unit, std::string_view name, std::string_view benchmark = {});
// For a value with neither a unit nor a metric: a time in seconds, unless the name says otherwise.
Metric metric_of_bare_value(std::string_view benchmark);

// A metric's name or a column's heading is about the quantity. A benchmark's name is mostly about
// other things, so "parse_bytes" and "sleep_10_ms" hold no unit.
enum class NameOf { Metric, Benchmark };

// The unit at the end of "latency_ms", "time (µs)" or "tokens_per_second".
std::optional<Unit> unit_in_name(std::string_view name, NameOf kind);

// The direction that words such as "throughput", "accuracy" or "misses" show. The last one counts.
std::optional<Better> direction_of(std::string_view words);

// What to tell the user of a series whose direction is Better::Unknown.
std::string unknown_direction_warning(std::string_view benchmark, std::string_view unit);

// The runs of letters and digits in a name, in lower case.
std::vector<std::string> words_in_name(std::string_view name);
// "mean", "median", "p99" and the like.
bool is_statistic(std::string_view word);

}  // namespace perfsheriff
