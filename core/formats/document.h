// Tools for readers of text: lines, words, numbers, and errors that point to a line of the input.
#pragma once

#include <cmath>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace perfsheriff::formats {

// Iterates over the lines of a text, without their newlines and without copying.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) { ++*this; }

  Lines begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  std::string_view operator*() const { return line_; }
  Lines& operator++();
  bool operator==(std::default_sentinel_t) const { return done_; }

 private:
  std::string_view rest_;
  std::string_view line_;
  bool done_ = false;
};

// The text that is being read, and its name for errors. Readers pass around string_views into the
// text. A view's address gives its line, so lines are counted only when there is an error.
struct Document {
  std::string_view text;
  std::string_view origin;

  Lines lines() const { return Lines(text); }
  InputLocation location_of(std::string_view part) const;
  // Whether the text ends after `part` without a newline, which suggests that it was truncated.
  bool stops_at(std::string_view part) const;
  // The text after the last newline.
  std::string_view unfinished_line() const;

  [[nodiscard]] Error error_at(std::string_view part, std::string_view cause,
                               std::string_view remedy = {}) const;
  // The error for results that are truncated at `part`.
  [[nodiscard]] Error cut_off_at(std::string_view part) const;
};

// Splits a line at spaces and tabs.
std::vector<std::string_view> split_words(std::string_view line);

// Prepares untrusted text for an error message: quoted, escaped and shortened.
std::string quote(std::string_view text);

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
  // For an ambiguous number, this is the reading with a decimal point.
  std::optional<double> value() const { return with_point ? with_point : with_comma; }
  bool is_ambiguous() const {
    return with_point && with_comma && std::islessgreater(*with_point, *with_comma);
  }
};
LocalizedNumber parse_localized_number(std::string_view text);

}  // namespace perfsheriff::formats
