// Parses units, and formats values and changes for display.
//
// Most result formats give units as free text. Values are converted to a base unit when they are
// read, so 900 us can be compared with 1.1 ms, and 5 MB is never compared with 5 ms.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/measurement.h"

namespace perfsheriff {

inline constexpr std::string_view kSeconds = "s";
inline constexpr std::string_view kBytes = "B";
inline constexpr std::string_view kPerSecond = "1/s";
inline constexpr std::string_view kBytesPerSecond = "B/s";
// The unit of a pass/fail check such as accuracy. A pass is 1, and a failure has Status::Failed.
inline constexpr std::string_view kPassed = "pass";

struct Unit {
  // One of the constants above, empty for a ratio or a count, or the original text.
  std::string base;
  double scale = 1;
  // The direction that the unit implies, if any: lower for times, and higher for most rates.
  std::optional<Better> better;
  bool recognised = true;

  double to_base(double value) const;
  bool is_rate() const { return better == Better::Higher; }
};

// Parses units such as "ms", "µs/op", "MiB", "Mrows/s", "Gb/s" and "TOPS". Any other text becomes
// its own base unit, with `recognised` false.
Unit parse_unit(std::string_view text);

// Formats three significant digits in a suitable multiple of the base unit: "45.1 ms", "1.21 GiB",
// "3.38 G/s", "12".
std::string format_value(double value, std::string_view unit);

// Describes `percent`, which is 100 × (new − old) / old: "13.2% slower" for times and rates, and
// "24.0% more" for other units.
std::string describe_change(double percent, std::string_view unit);
// The same, from both values. If a percentage has no meaning, gives their difference: "+3".
std::string describe_change(double old_value, double new_value, std::string_view unit);

}  // namespace perfsheriff
