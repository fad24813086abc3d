#include "core/base/names.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {

std::size_t index_of_name(std::string_view name, std::span<const std::string_view> valid) {
  const auto found = std::ranges::find(valid, name);
  if (found == valid.end()) {
    throw bad_input("'{}' is not known. {}", printable(name), suggest(name, valid));
  }
  return static_cast<std::size_t>(found - valid.begin());
}

}  // namespace perfsheriff
