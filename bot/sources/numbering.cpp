#include "bot/sources/numbering.h"

#include <algorithm>

#include "bot/sources/pep440.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Splits a name into the prefix before its first digit, and the PEP 440 version that follows.
auto as_python_version(const CatalogEntry& entry) {
  const std::string_view name = entry.revision.version;
  const std::size_t start = std::min(name.find_first_of(kDigits), name.size());
  const std::string_view prefix = name.substr(0, start);
  return std::pair(prefix == "v" ? "" : prefix, PythonVersion::parse(name.substr(start)));
}

// Splits a name into a pattern, with a space for each number, and its numbers. Each number is
// paired with its length, so that numbers of any size compare correctly.
auto as_pattern(const CatalogEntry& entry) {
  std::pair<std::string, std::vector<std::pair<std::size_t, std::string_view>>> parts;
  for (std::string_view rest = entry.revision.version; !rest.empty();) {
    std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
    parts.first += digits.empty() ? rest.front() : ' ';
    rest.remove_prefix(std::max<std::size_t>(digits.size(), 1));
    if (digits.empty()) continue;
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    parts.second.emplace_back(digits.size(), digits);
  }
  return parts;
}

template <class Read>
bool sort_if_alike(std::vector<CatalogEntry>& entries, Read read) {
  const auto is_alike = [&](const CatalogEntry& entry) {
    const auto [shape, number] = read(entry);
    return number != decltype(number){} && shape == read(entries.front()).first;
  };
  if (!std::ranges::all_of(entries, is_alike)) return false;
  std::ranges::stable_sort(entries, {}, read);
  return true;
}

}  // namespace

bool sort_by_number(std::vector<CatalogEntry>& entries) {
  return sort_if_alike(entries, as_python_version) || sort_if_alike(entries, as_pattern);
}

}  // namespace perfsheriff
