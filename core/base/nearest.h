#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace perfsheriff {

// The valid word for which `word` is most likely a slip, if any is near enough.
std::optional<std::string_view> nearest_to(std::string_view word,
                                           std::span<const std::string_view> valid);

}  // namespace perfsheriff
