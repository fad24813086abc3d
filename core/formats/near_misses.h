#pragma once

#include <optional>
#include <string_view>

namespace perfsheriff {

// Output that a known tool writes for people, or in a form that is not read.
struct NearMiss {
  std::string_view place;  // Within the text.
  std::string_view tool;
  std::string_view remedy;
};

std::optional<NearMiss> find_near_miss(std::string_view text);

}  // namespace perfsheriff
