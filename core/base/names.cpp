#include "core/base/names.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::size_t index_of_name(std::string_view name, std::span<const std::string_view> valid) {
  const auto found = std::ranges::find(valid, name);
  if (found == valid.end()) {
    throw bad_input("'{}' is not known. {}", printable(name), suggest(name, valid));
  }
  return static_cast<std::size_t>(found - valid.begin());
}

std::optional<std::string_view> closest_match(std::string_view word,
                                              std::span<const std::string_view> valid) {
  const std::string lower = to_lower(word);
  const auto distance = [&](std::string_view name) { return edit_distance(lower, to_lower(name)); };
  const auto nearest = std::ranges::min_element(valid, {}, distance);
  if (nearest == valid.end() || distance(*nearest) > std::max<std::size_t>(2, word.size() / 2)) {
    return std::nullopt;
  }
  return *nearest;
}

}  // namespace perfsheriff
