#pragma once

#include <optional>
#include <string_view>

namespace perfsheriff {

// A known tool's output in a form that no reader supports, with advice on what to run instead.
struct UnsupportedOutput {
  std::string_view marker;  // Identifies the output. In a match, it points into the searched text.
  std::string_view tool;
  std::string_view remedy;
};

std::optional<UnsupportedOutput> find_unsupported_output(std::string_view text);

}  // namespace perfsheriff
