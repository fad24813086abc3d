// The rest of this file finds JSON within log text, and validates it. Benchmarks write non-standard
// JSON, with bare NaN and Infinity, and Windows paths with single backslashes. So the JSON library
// checks the grammar on a copy in which all strings and numbers are replaced by placeholders.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/formats/json_view.h"

namespace perfsheriff {

struct JsonScan {
  JsonText json;  // For invalid JSON, its text ends where the scan stopped.
  std::string_view error_text;  // From the first error to the end of the document.
  bool valid = false;
  bool too_deep = false;
  // For invalid JSON: the rows that were complete before the error, closed to form valid JSON.
  std::string complete_part;

  bool cut_off() const { return !valid && error_text.empty(); }
  [[nodiscard]] Error error() const;
};

// The offset of the next object, or array of objects, at or after `from`. npos if there is none.
std::size_t find_json(std::string_view text, std::size_t from);
JsonScan scan_json(const Document& document, std::size_t start);

// The length of the string at the start of `text`, with its quotes. npos if its line ends first.
std::size_t json_string_length(std::string_view text);
std::string json_string_content(std::string_view quoted);

}  // namespace perfsheriff
