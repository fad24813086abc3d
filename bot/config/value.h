// Typed access to the values in a configuration file. Every accessor checks its value, and throws
// bad input with the file, the line and the key, such as "config.yaml:12: suites[0].runs: ...".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/yaml.h"
#include "core/base/clock.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/names.h"

namespace perfsheriff {

struct ConfigFile {
  std::string name;                 // As the user gave it.
  std::filesystem::path directory;  // Absolute.
  YamlNode root;
};

// One value in a configuration file. The file must outlive it.
class ConfigValue {
 public:
  explicit ConfigValue(const ConfigFile& file) : file_(&file), node_(&file.root) {}

  const std::string& key() const { return node_->key; }
  bool is_list() const { return node_->kind == YamlNode::Kind::List; }
  bool is_map() const { return node_->kind == YamlNode::Kind::Map; }
  // An error that points at this value, for the caller to throw.
  [[nodiscard]] Error error(std::string_view cause, std::string_view remedy = {}) const;

  // As a map. A key with nothing after it counts as an empty map.
  std::vector<ConfigValue> entries() const;
  std::optional<ConfigValue> find(std::string_view key) const;
  // If the key is missing, the error suggests `example` as its value.
  ConfigValue require(std::string_view key, std::string_view example) const;
  // Throws if the map has any other key.
  void allow_keys(const std::vector<std::string_view>& keys) const;

  // As a list. A single value counts as a list of one.
  std::vector<ConfigValue> items() const;
  std::vector<std::string> lines() const;  // The `line` of each item.

  // As a single value.
  const std::string& text_or_empty() const;
  const std::string& text() const;  // Not blank.
  const std::string& line() const;  // Text without line breaks or other control characters.
  const std::string& word() const;  // A name that is safe in a path, a variable and a command.
  const std::string& one_of(const std::vector<std::string_view>& valid) const;
  template <NamedEnum E>
  E named() const {
    constexpr auto kNames = names_of(E{});
    return parse_name<E>(one_of({kNames.begin(), kNames.end()}));
  }
  bool flag() const;
  // A whole number of at least `least`. The error message offers `keyword` as an alternative, but
  // the caller must handle that word itself.
  int count(int least, std::string_view keyword = {}) const;
  double fraction() const;  // "0.99" or "99%".
  double threshold() const;
  Duration duration() const;
  Duration duration_or_zero() const;
  std::uint64_t size() const;          // In bytes.
  std::filesystem::path path() const;  // Made absolute, from the file's directory.

 private:
  ConfigValue(const ConfigFile& file, const YamlNode& node, std::string name);
  template <class Parse>
  auto quantity(Parse parse) const;

  const ConfigFile* file_;
  const YamlNode* node_;
  std::string name_;  // Its path in the file, such as "suites[0].runs".
};

// Whether `text` is not empty, and has only ASCII letters, digits and `others`.
bool is_made_of(std::string_view text, std::string_view others);

}  // namespace perfsheriff
