// Units are free text in most result formats. Inside, a value is in a base unit and never in a
// multiple, so that 900 us and 1.1 ms compare, and 5 MB and 5 ms do not.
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
// Of a check such as accuracy: 1 when it passes, and the status Failed when it does not.
inline constexpr std::string_view kPassed = "pass";

struct Unit {
  std::string base;  // One of the above, empty for a ratio or a count, or else as it was written.
  double scale = 1;
  // What the unit alone says: more time is worse, and more requests a second are better.
  std::optional<Better> better;
  bool recognised = true;

  double to_base(double value) const;
  bool is_rate() const { return better == Better::Higher; }
};

// "ms", "µs/op", "MiB", "Mrows/s", "Gb/s", "TOPS". Any other text is its own base unit, and is
// not recognised.
Unit parse_unit(std::string_view text);

// Three digits, in the multiple of a base unit that suits: "45.1 ms", "1.21 GiB", "3.38 G/s", "12".
std::string format_value(double value, std::string_view unit);

// A change of 100 × (new − old) / old: "13.2% slower" for times and rates, else "24.0% more".
std::string describe_change(double percent, std::string_view unit);
// The same from both values. Where a percentage has no meaning, their difference: "+3".
std::string describe_change(double old_value, double new_value, std::string_view unit);

}  // namespace perfsheriff
