// YAML as a plain tree in which every value knows its line.
//
// The tree is built from yaml-cpp's events, not its nodes. Those keep duplicate keys, do not merge
// `<<`, read 010 as 8 and an empty value as "null", and let aliases form cycles or unfold into
// millions of values. Here a scalar stays as it was typed, and the rest is merged or refused.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace perfsheriff {

struct YamlNode {
  enum class Kind { Empty, Scalar, List, Map };

  Kind kind = Kind::Empty;
  std::size_t line = 0;  // In a map, its key's.
  std::string key;       // In a map.
  std::string text;
  std::vector<YamlNode> children;
};

// Throws bad input with `file` and the line.
YamlNode parse_yaml(std::string text, const std::string& file);

}  // namespace perfsheriff
