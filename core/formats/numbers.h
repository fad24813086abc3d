#pragma once

#include <cmath>
#include <optional>
#include <string_view>

namespace perfsheriff {

// Short for std::string_view::npos.
constexpr std::size_t kNpos = std::string_view::npos;

bool is_digits(std::string_view text);

// Parses a number as a program prints it, including "NaN", "-nan(ind)", "inf" and "Infinity".
std::optional<double> parse_double(std::string_view text);

// A number that may have thousands separators and a decimal comma. It has a value for each
// convention that fits, so "1,234" has two.
struct LocalizedNumber {
  std::optional<double> with_point;  // As in 1,234.5
  std::optional<double> with_comma;  // As in 1.234,5

  bool is_number() const { return with_point || with_comma; }
  bool is_ambiguous() const {
    return with_point && with_comma && std::islessgreater(*with_point, *with_comma);
  }
};
LocalizedNumber parse_localized_number(std::string_view text);

}  // namespace perfsheriff
