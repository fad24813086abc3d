// Whole numbers and commits' hashes in other people's text.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace perfsheriff {

// Unset unless all of `text` is one, and it fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (fault != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

// In lower case, as git prints them.
constexpr bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Whole or abbreviated. What is shorter than git abbreviates may be any word.
constexpr bool looks_like_sha(std::string_view text) {
  constexpr std::size_t kShortest = 7;
  return text.size() >= kShortest && is_hex(text);
}

}  // namespace perfsheriff
