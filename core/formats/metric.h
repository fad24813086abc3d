#pragma once

#include <optional>
#include <string>
#include <string_view>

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

// For formats that give a unit as free text and no direction. Without a `name`, the metric is
// called after the unit's kind. `subject` is any text whose words may show the direction.
Metric guess_metric(std::string_view unit, std::string_view name, std::string_view subject = {});

// The direction that words such as "throughput", "accuracy" or "misses" show. The last one counts.
std::optional<Better> direction_of(std::string_view words);

}  // namespace perfsheriff
