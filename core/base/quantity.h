// Parses and formats numbers: integers, durations, sizes and percentages as people write them. Also
// has the median, which both the bot and the runner need.
//
// The parsers that throw give the cause and the remedy. The caller adds the file and line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/clock.h"

namespace perfsheriff {

// Returns nothing unless all of `text` is a finite number. Ignores the locale.
std::optional<double> parse_number(std::string_view text);

// "500ms", "90s", "20m", "1.5h", "3d", "1h30m", "1 h 43 min".
Duration parse_duration(std::string_view text);
// "0.4 s", "12 min", "1 h 43 min", "3 d".
std::string format_duration(Duration duration);

// "100GB", "512 MiB".
std::uint64_t parse_size(std::string_view text);

// "5%" is 0.05. The percent sign is required, because a bare "5" or "0.05" would be ambiguous.
double parse_threshold(std::string_view text);

}  // namespace perfsheriff
