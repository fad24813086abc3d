#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/yaml.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/variables.h"

namespace perfsheriff {

struct ConfigFile {
  std::string name;              // As the user gave it.
  std::filesystem::path folder;  // Absolute.
  YamlNode root;
};

// One value in a configuration file, which must outlive it. Each way of reading it throws bad input
// with the file, the line and the key, such as "config.yaml:12: suites[0].runs: ...".
class Setting {
 public:
  explicit Setting(const ConfigFile& file) : file_(&file), node_(&file.root) {}

  const std::string& key() const { return node_->key; }
  bool is_list() const { return node_->kind == YamlNode::Kind::List; }
  bool is_map() const { return node_->kind == YamlNode::Kind::Map; }
  [[nodiscard]] Error fault(std::string_view cause, std::string_view remedy = {}) const;

  // As a map. A key with nothing after it is an empty one.
  std::vector<Setting> entries() const;
  std::optional<Setting> find(std::string_view key) const;
  Setting require(std::string_view key, std::string_view example) const;
  void allow_keys(const std::vector<std::string_view>& keys) const;

  // As a list. A single value is a list of one.
  std::vector<Setting> items() const;
  std::vector<std::string> lines() const;

  // As a single value.
  const std::string& text_or_empty() const;
  const std::string& text() const;
  const std::string& line() const;  // Text without line breaks or other control characters.
  const std::string& word() const;  // A name that is safe in a path, a variable and a command.
  const std::string& one_of(const std::vector<std::string_view>& valid) const;
  template <NamedEnum E>
  E named() const {
    constexpr auto kNames = names_of(E{});
    return parse_name<E>(one_of({kNames.begin(), kNames.end()}));
  }
  bool flag() const;
  int count(int least, std::string_view keyword = {}) const;  // `keyword` is only for the remedy.
  double fraction() const;                                    // "0.99" or "99%".
  double threshold() const;
  Duration duration() const;
  Duration duration_or_zero() const;
  std::uint64_t size() const;
  std::filesystem::path path() const;  // Absolute. A relative one starts at the file.

 private:
  Setting(const ConfigFile& file, const YamlNode& node, std::string name);

  template <class Parse>
  auto quantity(Parse parse) const;

  const ConfigFile* file_;
  const YamlNode* node_;
  std::string name_;
};

// Whether `text` is not empty, and has only ASCII letters, digits and `others`.
bool is_made_of(std::string_view text, std::string_view others);

}  // namespace perfsheriff
