#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace perfsheriff {

// Some harnesses let two benchmarks share a name, in different files or test cases. Merging them
// would be a misreading, and qualifying every name would make all tables hard to read. A reader
// notes all its rows first, and then qualifies only the names that need it.
class Namesakes {
 public:
  void note(std::string_view name, std::string_view qualifier) {
    const auto [first, added] = qualifiers_.try_emplace(hash_(name), hash_(qualifier));
    if (first->second != hash_(qualifier)) shared_.insert(first->first);
  }

  bool is_shared(std::string_view name) const { return shared_.contains(hash_(name)); }

  // "NAME (QUALIFIER)" if it is shared.
  std::string qualified(std::string_view name, std::string_view qualifier) const {
    std::string text(name);
    if (is_shared(name) && !qualifier.empty()) text.append(" (").append(qualifier).append(")");
    return text;
  }

 private:
  std::hash<std::string_view> hash_;
  std::unordered_map<std::size_t, std::size_t> qualifiers_;
  std::unordered_set<std::size_t> shared_;
};

}  // namespace perfsheriff
