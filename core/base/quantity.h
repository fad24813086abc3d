// Durations, sizes and percentages as people write them. A parser's error gives the cause and the
// remedy, and its caller adds the place.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/clock.h"

namespace perfsheriff {

// A finite number that is all of `text`, whatever the locale.
std::optional<double> parse_number(std::string_view text);

// "500ms", "90s", "20m", "1.5h", "3d", "1h30m", "1 h 43 min".
Duration parse_duration(std::string_view text);
// "0.4 s", "12 min", "1 h 43 min", "3 d".
std::string format_duration(Duration duration);

// "100GB", "512 MiB".
std::uint64_t parse_size(std::string_view text);

// "5%" is 0.05. The sign is required, since "5" and "0.05" could each mean either.
double parse_threshold(std::string_view text);

}  // namespace perfsheriff
