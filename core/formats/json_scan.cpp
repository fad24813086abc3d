#include "core/formats/json_scan.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kDeepest = 100;        // No format nests a fifth as deep.
constexpr std::size_t kLongValue = 1 << 12;  // Shorter ones are quick to walk again.

bool is_blank(char letter) { return letter == ' ' || letter == '\n' || letter == '\t'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool ends_word(char letter) {
  return is_blank(letter) || letter == ',' || letter == ']' || letter == '}' || letter == '"';
}

std::size_t skip_blanks(std::string_view text, std::size_t at) {
  while (at < text.size() && is_blank(text[at])) ++at;
  return at;
}

// Takes the library's events, and keeps only where it found a fault.
struct FaultFinder {
  std::size_t fault = kNone;

  static bool null() { return true; }
  static bool boolean(bool) { return true; }
  static bool number_integer(Json::number_integer_t) { return true; }
  static bool number_unsigned(Json::number_unsigned_t) { return true; }
  static bool number_float(double, const std::string&) { return true; }
  static bool string(std::string&) { return true; }
  static bool binary(Json::binary_t&) { return true; }
  static bool start_object(std::size_t) { return true; }
  static bool key(std::string&) { return true; }
  static bool end_object() { return true; }
  static bool start_array(std::size_t) { return true; }
  static bool end_array() { return true; }
  bool parse_error(std::size_t read, const std::string&, const Json::exception&) {
    fault = read - 1;
    return false;
  }
};

// Walks the tokens of one value, until it closes or something cannot be JSON, and writes their
// outline: the same tokens, with "" for each string and 0 for each number.
class Outliner {
 public:
  Outliner(JsonText& json, std::string_view text) : json_(json), text_(text) {}

  // Stops early, at the token that gives the outline more than `limit` letters.
  void walk(std::size_t limit = kNone) {
    do {
      at_ = skip_blanks(text_, at_);
    } while (at_ < text_.size() && step(limit) && !open_.empty());
  }

  const std::string& outline() const { return outline_; }
  std::size_t position() const { return at_; }
  bool is_too_deep() const {
    return open_.size() == kDeepest && text_.substr(at_, 1).find_first_of("{[") == 0;
  }

  // A row that lacks its last members could be misread, so the outermost open array loses its
  // whole last item.
  std::string complete_part() const {
    if (open_.empty()) return {};
    std::size_t depth = 0;
    while (depth + 1 < open_.size() && text_[open_[depth].start] != '[') ++depth;
    std::string part(text_.substr(0, open_[depth].complete));
    do {
      part += text_[open_[depth].start] == '[' ? ']' : '}';
    } while (depth-- > 0);
    return part;
  }

 private:
  struct Container {
    std::size_t start;
    std::size_t complete;  // Where its last complete child ends.
  };

  bool step(std::size_t limit) {
    const char letter = text_[at_];
    const std::size_t before = at_;
    const bool taken = letter == '"' ? take_string() : take_mark(letter, limit);
    if (outline_.size() > limit) at_ = before;
    return taken && outline_.size() <= limit;
  }

  bool take_mark(char letter, std::size_t limit) {
    if (outline_.size() >= limit) return false;
    if (letter == '{' || letter == '[') {
      if (open_.size() == kDeepest) return false;
      open_.push_back({at_, at_ + 1});
    } else if (letter == '}' || letter == ']') {
      const std::size_t start = open_.back().start;
      if (at_ - start > kLongValue) json_.lengths[&text_[start]] = at_ + 1 - start;
      open_.pop_back();
      if (!open_.empty()) open_.back().complete = at_ + 1;
    } else if (letter == ',') {
      open_.back().complete = at_;
    } else if (letter != ':') {
      return take_word();
    }
    outline_ += letter;
    ++at_;
    return true;
  }

  bool take_string() {
    const std::string_view rest = text_.substr(at_);
    const std::size_t length = json_string_length(rest);
    if (length == kNone) {
      if (trim(rest).find('\n') == kNone) at_ = text_.size();
      return false;
    }
    outline_ += "\"\"";
    at_ += length;
    return true;
  }

  bool take_word() {
    const std::string_view rest = text_.substr(at_);
    const std::string_view word(rest.begin(), std::ranges::find_if(rest, ends_word));
    const bool cut = word.size() == rest.size();
    if (!cut && !parse_figure(word) && word != "true" && word != "false" && word != "null") {
      return false;
    }
    if (!cut) outline_ += "0 ";
    at_ += word.size();
    return true;
  }

  JsonText& json_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<Container> open_;
  std::string outline_;
};

// How much of an outline is free of faults; npos if it is a whole, valid value.
std::size_t valid_length(const std::string& outline) {
  FaultFinder finder;
  Json::sax_parse(outline, &finder);
  return finder.fault;
}

// As in 1,000 or 3,14.
bool follows_comma_in_number(std::string_view text, std::string_view fault) {
  const auto at = static_cast<std::size_t>(fault.data() - text.data());
  return at >= 2 && is_digit(text[at]) && text[at - 1] == ',' && is_digit(text[at - 2]);
}

}  // namespace

std::size_t json_string_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kNone;
}

std::string json_string_content(std::string_view quoted) {
  if (quoted.find('\\') != kNone) {
    const Json parsed = Json::parse(quoted, nullptr, /*allow_exceptions=*/false);
    if (parsed.is_string()) return parsed.get<std::string>();
  }
  return std::string(quoted.substr(1, quoted.size() - 2));
}

std::size_t find_json(std::string_view text, std::size_t from) {
  for (std::size_t brace = from; (brace = text.find('{', brace)) != kNone; ++brace) {
    const std::size_t next = skip_blanks(text, brace + 1);
    if (next < text.size() && text[next] != '"') continue;
    std::size_t before = brace;
    while (before > from && is_blank(text[before - 1])) --before;
    return before > from && text[before - 1] == '[' ? before - 1 : brace;
  }
  return kNone;
}

JsonScan scan_json(const Document& document, std::size_t start) {
  const std::string_view text = document.text.substr(start);
  JsonScan scan{.json = {.document = document}};
  Outliner whole(scan.json, text);
  whole.walk();
  scan.json.text = text.substr(0, whole.position());
  const std::size_t length = valid_length(whole.outline());
  scan.valid = length == kNone;
  if (scan.valid) return scan;

  Outliner sound(scan.json, text);
  sound.walk(length);
  scan.fault = text.substr(length < whole.outline().size() ? sound.position() : whole.position());
  scan.too_deep = sound.is_too_deep();
  scan.complete_part = sound.complete_part();
  return scan;
}

Error JsonScan::error() const {
  const Document& document = json.document;
  if (cut_off()) return document.cut_off_at(trim(json.text).substr(trim(json.text).size()));
  if (too_deep) {
    return document.error_at(fault, fmt::format("the JSON is nested more than {} deep", kDeepest));
  }
  if (follows_comma_in_number(document.text, fault)) {
    return document.error_at(fault, "a number holds a comma, probably from the program's locale",
                             "Run the benchmark with LC_ALL=C");
  }
  const std::string_view before = trim({document.text.begin(), fault.begin()});
  if (before.ends_with(',') && (fault.front() == ']' || fault.front() == '}')) {
    return document.error_at(before.substr(before.size()), "nothing follows this comma",
                             "Remove it");
  }
  return document.error_at(
      fault, "the JSON is broken, or cut off, at " + quote(*Lines(fault)),
      "If the benchmark prints other text among its results, have it write them to a file");
}

}  // namespace perfsheriff
