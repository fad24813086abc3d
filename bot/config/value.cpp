#include "bot/config/value.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>

#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using Kind = YamlNode::Kind;

// Larger than any real count of cores, GPUs, runs or slots, and small enough to multiply safely.
constexpr int kLargestCount = 10'000;

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

std::string in_quotes(std::string_view text) {
  return "'" + printable(first_bytes(text, 100)) + "'";
}

// Turns "2,5%" into "2.5%".
std::string with_decimal_point(std::string text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string::npos) return text;
  const std::size_t end = std::min(text.find_first_not_of("0123456789", comma + 1), text.size());
  if (end - comma == 4 && !text.starts_with("0,")) {
    throw bad_input(
        "the comma in {} could mark decimals or thousands. Use a point, or leave it out",
        in_quotes(text));
  }
  text[comma] = '.';
  return text;
}

}  // namespace

ConfigValue::ConfigValue(const ConfigFile& file, const YamlNode& node, std::string name)
    : file_(&file), node_(&node), name_(std::move(name)) {}

Error ConfigValue::error(std::string_view cause, std::string_view remedy) const {
  return bad_input_at({file_->name, node_->line},
                      fmt::format("{}{}{}", name_, name_.empty() ? "" : ": ", cause), remedy);
}

std::vector<ConfigValue> ConfigValue::entries() const {
  if (node_->kind == Kind::Scalar || node_->kind == Kind::List) {
    throw error(
        fmt::format("expected keys, and found {}", is_list() ? "a list" : in_quotes(node_->text)),
        "Write `key: value`, with a space after the colon and no dash before it");
  }
  std::vector<ConfigValue> found;
  found.reserve(node_->children.size());
  for (const YamlNode& child : node_->children) {
    found.push_back({*file_, child, (name_.empty() ? "" : name_ + ".") + printable(child.key)});
  }
  return found;
}

std::optional<ConfigValue> ConfigValue::find(std::string_view key) const {
  for (ConfigValue& entry : entries()) {
    if (entry.key() == key) return std::move(entry);
  }
  return std::nullopt;
}

ConfigValue ConfigValue::require(std::string_view key, std::string_view example) const {
  if (auto found = find(key)) return *std::move(found);
  throw error(fmt::format("'{}' is missing", key), fmt::format("Add `{}: {}`", key, example));
}

void ConfigValue::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const ConfigValue& entry : entries()) {
    if (std::ranges::find(keys, entry.key()) == keys.end()) {
      throw entry.error("unknown key " + in_quotes(entry.key()), suggest(entry.key(), keys));
    }
  }
}

std::vector<ConfigValue> ConfigValue::items() const {
  if (node_->kind == Kind::Scalar) return {*this};
  if (node_->kind == Kind::Map) {
    throw error("expected a list, and found keys", "Start each item with '- '");
  }
  std::vector<ConfigValue> found;
  found.reserve(node_->children.size());
  for (const YamlNode& child : node_->children) {
    found.push_back({*file_, child, fmt::format("{}[{}]", name_, found.size())});
  }
  return found;
}

std::vector<std::string> ConfigValue::lines() const {
  std::vector<std::string> found;
  for (const ConfigValue& item : items()) found.push_back(item.line());
  return found;
}

const std::string& ConfigValue::text_or_empty() const {
  if (node_->kind == Kind::Empty) {
    throw error("the value is missing",
                "Give one or remove the key; null, ~ and what starts with '#' need quotes");
  }
  if (node_->kind != Kind::Scalar) {
    throw error(
        fmt::format("expected one value, and found {}", is_list() ? "a list" : "keys"),
        "Text that starts with a bracket or holds ': ' needs quotes; several lines follow '|'");
  }
  return node_->text;
}

const std::string& ConfigValue::text() const {
  if (trim(text_or_empty()).empty())
    throw error("the value is empty", "Give one or remove the key");
  return node_->text;
}

const std::string& ConfigValue::line() const {
  if (printable(text()) != text()) {
    throw error(in_quotes(text()) + " holds a line break or a control character",
                "Write it on one line");
  }
  return text();
}

const std::string& ConfigValue::word() const {
  if (!is_made_of(text(), "._-") || !is_alphanumeric(text().front())) {
    throw error(in_quotes(text()) + " cannot be a name",
                "Start with a letter or a digit, and use only those, '.', '_' and '-'");
  }
  return text();
}

const std::string& ConfigValue::one_of(const std::vector<std::string_view>& valid) const {
  if (std::ranges::find(valid, text()) == valid.end()) {
    throw error(in_quotes(text()) + " is not known", suggest(text(), valid));
  }
  return text();
}

bool ConfigValue::flag() const {
  const std::string lower = to_lower(text());
  if (lower == "true" || lower == "yes" || lower == "on") return true;
  if (lower == "false" || lower == "no" || lower == "off") return false;
  throw error(in_quotes(text()) + " is neither true nor false", "Write one of the two");
}

int ConfigValue::count(int least, std::string_view keyword) const {
  const auto value = parse_integer<int>(text());
  if (!value || *value < least || *value > kLargestCount) {
    throw error(in_quotes(text()) + " is not a valid count",
                fmt::format("Write a whole number from {} to {}{}{}", least, kLargestCount,
                            keyword.empty() ? "" : ", or ", keyword));
  }
  return *value;
}

// Parses the value, and adds its file, line and key to any error from `parse`.
template <class Parse>
auto ConfigValue::quantity(Parse parse) const {
  const std::string& typed = line();
  try {
    return parse(with_decimal_point(typed));
  } catch (const Error& failure) {
    throw error(failure.what());
  }
}

double ConfigValue::fraction() const {
  return quantity([](std::string_view typed) {
    const bool percent = typed.ends_with('%');
    const auto number = parse_number(trim(typed.substr(0, typed.size() - (percent ? 1 : 0))));
    if (!number) throw bad_input("{} is not a number. Write it as 0.99 or 99%", in_quotes(typed));
    return percent ? *number / 100 : *number;
  });
}

double ConfigValue::threshold() const { return quantity(parse_threshold); }

Duration ConfigValue::duration_or_zero() const {
  return text() == "0" ? 0s : quantity(parse_duration);
}

Duration ConfigValue::duration() const {
  const Duration value = duration_or_zero();
  if (value <= 0s) throw error("it cannot be zero", "Give a longer time, or remove the key");
  return value;
}

std::uint64_t ConfigValue::size() const { return quantity(parse_size); }

std::filesystem::path ConfigValue::path() const {
  std::filesystem::path given = line();
  if (const char* home = std::getenv("HOME"); home != nullptr && line().starts_with("~/")) {
    given = home + line().substr(1);
  }
  const std::filesystem::path normal = (file_->directory / given).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

bool is_made_of(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return is_alphanumeric(letter) || others.find(letter) != std::string_view::npos;
  });
}

}  // namespace perfsheriff
