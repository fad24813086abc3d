#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace perfsheriff {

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

}  // namespace perfsheriff
