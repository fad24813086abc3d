#include "core/formats/json_view.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/document.h"

namespace perfsheriff::formats {
namespace {

bool is_separator(char letter) { return letter <= ' ' || letter == ',' || letter == ':'; }

// The length of the string at the start of `text`, with its quotes. npos if its line ends first.
std::size_t json_string_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kNpos;
}

std::string json_string_content(std::string_view quoted) {
  if (quoted.find('\\') != kNpos) {
    const Json parsed = Json::parse(quoted, nullptr, /*allow_exceptions=*/false);
    if (parsed.is_string()) return parsed.get<std::string>();
  }
  return std::string(quoted.substr(1, quoted.size() - 2));
}

std::size_t container_length(const JsonText& json, std::string_view text) {
  if (const auto known = json.lengths.find(text.data()); known != json.lengths.end()) {
    return known->second;
  }
  std::size_t at = 1;
  for (int depth = 1; depth > 0;) {
    const char letter = text[at];
    at += letter == '"' ? json_string_length(text.substr(at)) : 1;
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
  }
  return at;
}

std::string_view without_delimiters(std::string_view text) {
  return text.substr(1, text.size() - 2);
}

void append_numbers(const JsonView& array, std::vector<double>& numbers) {
  for (const JsonView item : array.children()) {
    if (item.is_array()) {
      append_numbers(item, numbers);
    } else {
      numbers.push_back(item.as_double());
    }
  }
}

}  // namespace

JsonChildren::JsonChildren(const JsonView& parent) : keyed_(parent.is_object()) {
  if (keyed_ || parent.is_array()) rest_ = without_delimiters(parent.text_);
  child_.json_ = parent.json_;
  ++*this;
}

JsonChildren& JsonChildren::operator++() {
  if (keyed_) child_.key_ = take_token();
  child_.text_ = take_token();
  return *this;
}

std::string_view JsonChildren::take_token() {
  while (!rest_.empty() && is_separator(rest_.front())) rest_.remove_prefix(1);
  if (rest_.empty()) return rest_;
  std::size_t length = 1;
  if (rest_.front() == '"') {
    length = json_string_length(rest_);
  } else if (rest_.front() == '{' || rest_.front() == '[') {
    length = container_length(*child_.json_, rest_);
  } else {
    while (length < rest_.size() && !is_separator(rest_[length])) ++length;
  }
  const std::string_view token = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return token;
}

JsonChildren JsonView::children() const { return JsonChildren(*this); }

JsonView JsonView::first() const { return *children(); }

JsonView JsonView::operator[](std::string_view key) const {
  if (is_object()) {
    for (const JsonView member : children()) {
      if (without_delimiters(member.key_) == key) return member;
    }
  }
  return {json_, {}, text_.substr(0, 0)};
}

JsonView JsonView::at(std::string_view key) const {
  const JsonView member = (*this)[key];
  if (member.text_.empty()) throw error(fmt::format("\"{}\" is missing from this entry", key));
  return member;
}

std::string JsonView::key() const { return key_.empty() ? "" : json_string_content(key_); }

std::string JsonView::text() const {
  if (is_string()) return json_string_content(text_);
  return std::string(*this ? text_ : "");
}

std::string JsonView::as_settings() const {
  std::vector<std::string> settings;
  for (const JsonView member : children()) settings.push_back(member.key() + "=" + member.text());
  std::ranges::sort(settings);
  return join(settings, ", ");
}

std::string JsonView::name_at(std::string_view key) const {
  std::string name = at(key).text();
  if (name.empty()) throw at(key).error(fmt::format("\"{}\" is empty", key), "Name each benchmark");
  return name;
}

std::optional<double> JsonView::number() const {
  return parse_double(is_string() ? without_delimiters(text_) : text_);
}

double JsonView::as_double() const {
  if (!*this) return std::numeric_limits<double>::quiet_NaN();
  if (const std::optional<double> value = number()) return *value;
  throw error(quote(text()) + " is not a number",
              "Write it with a decimal point, and without a unit or separators");
}

std::vector<double> JsonView::as_doubles() const {
  if (*this && !is_array()) throw error(quote(text()) + " is not a list of numbers");
  std::vector<double> numbers;
  append_numbers(*this, numbers);
  return numbers;
}

Error JsonView::error(std::string_view cause, std::string_view remedy) const {
  return json_->document.error_at(text_, cause, remedy);
}

namespace {

constexpr std::size_t kMaxDepth = 100;  // Over five times the depth of any format.
// Shorter values are cheap to rescan, so are not cached.
constexpr std::size_t kLongValue = 1 << 12;

bool is_blank(char letter) { return letter == ' ' || letter == '\n' || letter == '\t'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool ends_word(char letter) {
  return is_blank(letter) || letter == ',' || letter == ']' || letter == '}' || letter == '"';
}

std::size_t skip_blanks(std::string_view text, std::size_t at) {
  while (at < text.size() && is_blank(text[at])) ++at;
  return at;
}

// A SAX handler that records only the position of the first error.
struct ErrorFinder {
  std::size_t position = kNpos;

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
    position = read - 1;
    return false;
  }
};

// Walks the tokens of one value until it closes or cannot be JSON, and builds its outline: the same
// tokens, with "" for each string and 0 for each number or literal.
class OutlineBuilder {
 public:
  OutlineBuilder(JsonText& json, std::string_view text) : json_(json), text_(text) {}

  // Stops early, at the token that would make the outline longer than `limit`.
  void walk(std::size_t limit = kNpos) {
    do {
      at_ = skip_blanks(text_, at_);
    } while (at_ < text_.size() && step(limit) && !open_.empty());
  }

  const std::string& outline() const { return outline_; }
  std::size_t position() const { return at_; }
  bool is_too_deep() const {
    return open_.size() == kMaxDepth && text_.substr(at_, 1).find_first_of("{[") == 0;
  }

  // The text so far, closed to form valid JSON. The outermost open array loses its whole last item,
  // because a row without its last members could be misread.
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
    const bool taken = letter == '"' ? take_string() : take_punctuation(letter, limit);
    if (outline_.size() > limit) at_ = before;
    return taken && outline_.size() <= limit;
  }

  bool take_punctuation(char letter, std::size_t limit) {
    if (outline_.size() >= limit) return false;
    if (letter == '{' || letter == '[') {
      if (open_.size() == kMaxDepth) return false;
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
    if (length == kNpos) {
      if (trim(rest).find('\n') == kNpos) at_ = text_.size();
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
    if (!cut && !parse_double(word) && word != "true" && word != "false" && word != "null") {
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

// The length of the outline's valid prefix, or npos if the whole outline is a valid value.
std::size_t valid_length(const std::string& outline) {
  ErrorFinder finder;
  Json::sax_parse(outline, &finder);
  return finder.position;
}

// Detects a number such as 1,000 or 3,14.
bool follows_comma_in_number(std::string_view text, std::string_view error_text) {
  const auto at = static_cast<std::size_t>(error_text.data() - text.data());
  return at >= 2 && is_digit(text[at]) && text[at - 1] == ',' && is_digit(text[at - 2]);
}

}  // namespace

std::size_t find_json(std::string_view text, std::size_t from) {
  for (std::size_t brace = from; (brace = text.find('{', brace)) != kNpos; ++brace) {
    const std::size_t next = skip_blanks(text, brace + 1);
    if (next < text.size() && text[next] != '"') continue;
    std::size_t before = brace;
    while (before > from && is_blank(text[before - 1])) --before;
    return before > from && text[before - 1] == '[' ? before - 1 : brace;
  }
  return kNpos;
}

JsonScan scan_json(const Document& document, std::size_t start) {
  const std::string_view text = document.text.substr(start);
  JsonScan scan{.json = {.document = document}};
  OutlineBuilder whole(scan.json, text);
  whole.walk();
  scan.json.text = text.substr(0, whole.position());
  const std::size_t length = valid_length(whole.outline());
  scan.valid = length == kNpos;
  if (scan.valid) return scan;

  OutlineBuilder valid_prefix(scan.json, text);
  valid_prefix.walk(length);
  scan.error_text =
      text.substr(length < whole.outline().size() ? valid_prefix.position() : whole.position());
  scan.too_deep = valid_prefix.is_too_deep();
  scan.complete_part = valid_prefix.complete_part();
  return scan;
}

Error JsonScan::error() const {
  const Document& document = json.document;
  if (cut_off()) return document.cut_off_at(trim(json.text).substr(trim(json.text).size()));
  if (too_deep) {
    return document.error_at(error_text,
                             fmt::format("the JSON is nested more than {} deep", kMaxDepth));
  }
  if (follows_comma_in_number(document.text, error_text)) {
    return document.error_at(error_text,
                             "a number holds a comma, probably from the program's locale",
                             "Run the benchmark with LC_ALL=C");
  }
  const std::string_view before = trim({document.text.begin(), error_text.begin()});
  if (before.ends_with(',') && (error_text.front() == ']' || error_text.front() == '}')) {
    return document.error_at(before.substr(before.size()), "nothing follows this comma",
                             "Remove it");
  }
  return document.error_at(
      error_text, "the JSON is broken, or cut off, at " + quote(*Lines(error_text)),
      "If the benchmark prints other text among its results, have it write them to a file");
}

}  // namespace perfsheriff::formats
