#pragma once

#include <cmath>
#include <optional>
#include <string_view>

namespace perfsheriff {

// What a search in text gives when it finds nothing.
constexpr std::size_t kNone = std::string_view::npos;

bool is_digits(std::string_view text);

// A number as a program prints it, which may be "NaN", "-nan(ind)", "inf" or "Infinity".
std::optional<double> parse_figure(std::string_view text);

// A number as a person or a locale writes it, read under each convention that it fits.
struct MarkedNumber {
  std::optional<double> with_point;  // As in 1,234.5
  std::optional<double> with_comma;  // As in 1.234,5

  bool is_number() const { return with_point || with_comma; }
  bool in_doubt() const {
    return with_point && with_comma && std::islessgreater(*with_point, *with_comma);
  }
};
MarkedNumber read_marked(std::string_view text);

}  // namespace perfsheriff
