#pragma once

#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace perfsheriff {

// The lines of a text, without their ends and without a copy.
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

// A text that is being read. Readers hold views into it, and a view is enough to find its line, so
// nothing counts lines until there is an error to report.
struct Document {
  std::string_view text;
  std::string_view origin;

  Lines lines() const { return Lines(text); }
  Place place_of(std::string_view part) const;
  // Whether only blanks, and no line end, follow `part`: where a cut would leave a text.
  bool stops_at(std::string_view part) const;
  // What follows the last line end.
  std::string_view unfinished_line() const;

  [[nodiscard]] Error error_at(std::string_view part, std::string_view cause,
                               std::string_view remedy = {}) const;
  [[nodiscard]] Error cut_off_at(std::string_view part) const;
};

// The parts of a line between its blanks.
std::vector<std::string_view> words_of(std::string_view line);

// Other people's text for a message: in quotes, on one line, and short.
std::string quote(std::string_view text);

}  // namespace perfsheriff
