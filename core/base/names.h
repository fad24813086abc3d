// Converts enums to and from the names that they have in JSON, the store, the configuration and the
// command line. To give an enum names, define `names_of` next to it, with the names in the order of
// the enumerators:
//
//   enum class Better { Lower, Higher };
//   constexpr auto names_of(Better) { return names("lower", "higher"); }
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace perfsheriff {

template <class... Texts>
constexpr std::array<std::string_view, sizeof...(Texts)> names(Texts... texts) {
  return {texts...};
}

template <class E>
concept NamedEnum = requires(E value) { names_of(value); };

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

// Throws bad input, with a list of the valid names, if `name` is not among them.
std::size_t index_of_name(std::string_view name, std::span<const std::string_view> valid);

template <NamedEnum E>
E parse_name(std::string_view name) {
  return static_cast<E>(index_of_name(name, names_of(E{})));
}

// The valid word with the smallest edit distance to `word`, if that is small enough for a typo.
std::optional<std::string_view> closest_match(std::string_view word,
                                              std::span<const std::string_view> valid);

}  // namespace perfsheriff
