// Parses YAML into a plain tree in which every value knows its line.
//
// The tree is built from yaml-cpp's parser events rather than from its nodes. Its nodes keep
// duplicate keys, do not merge `<<`, read 010 as 8 and an empty value as "null", and let aliases
// form cycles or expand into millions of values. Here a scalar stays as it was typed, `<<` is
// merged, and duplicate keys, cycles and huge expansions are refused.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace perfsheriff {

struct YamlNode {
  enum class Kind { Empty, Scalar, List, Map };
  Kind kind = Kind::Empty;
  std::size_t line = 0;  // For a value in a map, the line of its key.
  std::string key;       // Set for a value in a map.
  std::string text;
  std::vector<YamlNode> children;
};

// Throws bad input with `file` and the line.
YamlNode parse_yaml(std::string text, const std::string& file);

}  // namespace perfsheriff
