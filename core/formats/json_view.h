// JSON access for the readers: a read-only view that points into the input text.
//
// A DOM tree takes ten times the memory of its file, and loses each value's position. A view
// allocates nothing, and can report its line in errors. A lookup scans its object linearly, so a
// reader should look up only a fixed number of keys in each object.
#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/formats/document.h"

namespace perfsheriff::formats {

// One valid JSON value within a document, as `scan_json` found it.
struct JsonText {
  Document document;
  std::string_view text;
  // The lengths of long arrays and objects by their start, so that skipping one takes constant
  // time.
  std::unordered_map<const char*, std::size_t> lengths;
};

class JsonChildren;

// A missing value is a view too, so lookups can be chained: row["stats"]["median"].number().
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const JsonText& json) : json_(&json), text_(json.text) {}

  // False for a missing value, and for null.
  explicit operator bool() const { return !text_.empty() && text_ != "null"; }
  bool is_object() const { return text_.starts_with('{'); }
  bool is_array() const { return text_.starts_with('['); }
  bool is_string() const { return text_.starts_with('"'); }
  bool is_true() const { return text_ == "true"; }

  JsonView operator[](std::string_view key) const;
  // Whether the object has this member, even if it is null.
  bool has(std::string_view key) const { return !(*this)[key].text_.empty(); }
  // Throws bad input if the member is missing.
  JsonView at(std::string_view key) const;
  // The items of an array or the values of an object. Anything else has none.
  JsonChildren children() const;
  JsonView first() const;
  // This value's key in its parent object.
  std::string key() const;

  // A string's content, or the source text of any other value. Empty for a missing value or null.
  std::string text() const;
  // The text of a member that must be a name. Throws bad input if it is missing or empty.
  std::string name_at(std::string_view key) const;
  // Formats an object as "a=1, b=2", sorted by key.
  std::string as_settings() const;
  // The value of a number, or of a string that holds one. It may be NaN or infinite.
  std::optional<double> number() const;
  // Like `number`, but throws bad input for other values. Null and a missing value give NaN.
  double as_double() const;
  // Applies `as_double` to each item of an array, flattening nested arrays.
  std::vector<double> as_doubles() const;

  [[nodiscard]] Error error(std::string_view cause, std::string_view remedy = {}) const;

 private:
  friend class JsonChildren;
  JsonView(const JsonText* json, std::string_view key, std::string_view text)
      : json_(json), key_(key), text_(text) {}

  const JsonText* json_ = nullptr;
  std::string_view key_;
  std::string_view text_;  // For a missing member, an empty view at the start of its object.
};

class JsonChildren {
 public:
  explicit JsonChildren(const JsonView& parent);

  JsonChildren begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  JsonView operator*() const { return child_; }
  JsonChildren& operator++();
  bool operator==(std::default_sentinel_t) const { return child_.text_.empty(); }

 private:
  std::string_view take_token();

  bool keyed_;
  std::string_view rest_;
  JsonView child_;
};

// The rest of this file finds JSON within log text, and validates it. Benchmarks write non-standard
// JSON, with bare NaN and Infinity, and Windows paths with single backslashes. So the JSON library
// checks the grammar on a copy in which all strings and numbers are replaced by placeholders.

struct JsonScan {
  JsonText json;                // For invalid JSON, its text ends where the scan stopped.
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

}  // namespace perfsheriff::formats
