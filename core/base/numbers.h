// Parses and formats numbers: integers, durations, sizes and percentages as people write them. Also
// has the median, which both the bot and the runner need.
//
// The parsers that throw give the cause and the remedy. The caller adds the file and line.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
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

// Returns nothing unless all of `text` is an integer that fits the type.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

// Accepts only lower-case digits, as git prints them.
constexpr bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Whether the text is a full or abbreviated SHA. Text shorter than git's default abbreviation is
// rejected, since it could be an ordinary word.
constexpr bool looks_like_sha(std::string_view text) {
  constexpr std::size_t kShortest = 7;
  return text.size() >= kShortest && is_hex(text);
}

// `values` must not be empty.
double median_of(std::span<const double> values);

}  // namespace perfsheriff
