#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace perfsheriff {

// The valid word with the smallest edit distance to `word`, if that is small enough for a typo.
std::optional<std::string_view> closest_match(std::string_view word,
                                           std::span<const std::string_view> valid);

}  // namespace perfsheriff
