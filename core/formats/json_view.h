// A read-only view of JSON that points into its text. A tree of nodes takes ten times the size of
// its file and forgets where each value stood; a view takes nothing, and knows its line.
// A look-up walks its object, so a reader looks up a fixed number of keys in each.
#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/formats/document.h"

namespace perfsheriff {

// One valid JSON value within a document, as `scan_json` found it.
struct JsonText {
  Document document;
  std::string_view text;
  // The lengths of the long arrays and objects, so that passing over one takes no time.
  std::unordered_map<const char*, std::size_t> lengths;
};

class JsonChildren;

// A missing value is a view too, so look-ups chain: row["stats"]["median"].number().
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const JsonText& json) : json_(&json), text_(json.text) {}

  // False for null as well.
  explicit operator bool() const { return !text_.empty() && text_ != "null"; }
  bool is_object() const { return text_.starts_with('{'); }
  bool is_array() const { return text_.starts_with('['); }
  bool is_string() const { return text_.starts_with('"'); }
  bool is_true() const { return text_ == "true"; }

  JsonView operator[](std::string_view key) const;
  // Whether it has this member, even as null.
  bool has(std::string_view key) const { return !(*this)[key].text_.empty(); }
  // Throws bad input if the member is missing.
  JsonView at(std::string_view key) const;
  // The items of an array or the values of an object. Anything else has none.
  JsonChildren children() const;
  JsonView first() const;
  // Its name in the object that holds it.
  std::string key() const;

  // A string's content, any other value as it is written, and nothing for a missing one.
  std::string text() const;
  // The text of a member that names something. Throws bad input if there is none.
  std::string name_at(std::string_view key) const;
  // "a=1, b=2", of an object, in the order of the keys.
  std::string as_settings() const;
  // Also of a string that holds one. It may be NaN or infinite.
  std::optional<double> number() const;
  // Throws bad input for anything but a number or null, which is NaN as in JavaScript.
  double figure() const;
  // The figures of an array, and of any arrays within it.
  std::vector<double> figures() const;

  [[nodiscard]] Error error(std::string_view cause, std::string_view remedy = {}) const;

 private:
  friend class JsonChildren;
  JsonView(const JsonText* json, std::string_view key, std::string_view text)
      : json_(json), key_(key), text_(text) {}

  const JsonText* json_ = nullptr;
  std::string_view key_;
  std::string_view text_;  // Of a missing member: empty, and at the start of its object.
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

}  // namespace perfsheriff
