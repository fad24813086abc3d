#include "core/formats/json_view.h"

#include <algorithm>
#include <limits>

#include "core/base/text.h"
#include "core/formats/json_scan.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

bool separates(char letter) { return letter <= ' ' || letter == ',' || letter == ':'; }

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

std::string_view inside(std::string_view text) { return text.substr(1, text.size() - 2); }

void append_figures(const JsonView& array, std::vector<double>& figures) {
  for (const JsonView item : array.children()) {
    if (item.is_array()) {
      append_figures(item, figures);
    } else {
      figures.push_back(item.as_double());
    }
  }
}

}  // namespace

JsonChildren::JsonChildren(const JsonView& parent) : keyed_(parent.is_object()) {
  if (keyed_ || parent.is_array()) rest_ = inside(parent.text_);
  child_.json_ = parent.json_;
  ++*this;
}

JsonChildren& JsonChildren::operator++() {
  if (keyed_) child_.key_ = take_token();
  child_.text_ = take_token();
  return *this;
}

std::string_view JsonChildren::take_token() {
  while (!rest_.empty() && separates(rest_.front())) rest_.remove_prefix(1);
  if (rest_.empty()) return rest_;
  std::size_t length = 1;
  if (rest_.front() == '"') {
    length = json_string_length(rest_);
  } else if (rest_.front() == '{' || rest_.front() == '[') {
    length = container_length(*child_.json_, rest_);
  } else {
    while (length < rest_.size() && !separates(rest_[length])) ++length;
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
      if (inside(member.key_) == key) return member;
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
  return parse_double(is_string() ? inside(text_) : text_);
}

double JsonView::as_double() const {
  if (!*this) return std::numeric_limits<double>::quiet_NaN();
  if (const std::optional<double> value = number()) return *value;
  throw error(quote(text()) + " is not a number",
              "Write it with a decimal point, and without a unit or separators");
}

std::vector<double> JsonView::as_doubles() const {
  if (*this && !is_array()) throw error(quote(text()) + " is not a list of numbers");
  std::vector<double> figures;
  append_figures(*this, figures);
  return figures;
}

Error JsonView::error(std::string_view cause, std::string_view remedy) const {
  return json_->document.error_at(text_, cause, remedy);
}

}  // namespace perfsheriff
