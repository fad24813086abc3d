// Finds JSON within log text, and checks it. Benchmarks write a looser JSON than the standard's:
// bare NaN and Infinity, and Windows paths with single backslashes. The JSON library judges the
// grammar, on a copy in which those are masked.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/formats/json_view.h"

namespace perfsheriff {

struct JsonScan {
  JsonText json;           // If there is a fault, its text runs as far as the scan went.
  std::string_view fault;  // From the first fault to the end of the document.
  bool valid = false;
  bool too_deep = false;
  // If it is not valid: the rows that were complete before the scan stopped, as JSON.
  std::string complete_part;

  bool cut_off() const { return !valid && fault.empty(); }
  [[nodiscard]] Error error() const;
};

// Where the next object, or array of objects, starts at or after `from`; else npos.
std::size_t find_json(std::string_view text, std::size_t from);
JsonScan scan_json(const Document& document, std::size_t start);

// Of the string with which `text` starts, with its quotes; npos if its line ends first.
std::size_t json_string_length(std::string_view text);
std::string json_string_content(std::string_view quoted);

}  // namespace perfsheriff
