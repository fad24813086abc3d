#pragma once

#include <string>
#include <string_view>

#include "core/base/text.h"

namespace perfsheriff {

// Quotes any text as a single word of a shell command.
inline std::string shell_quote(std::string_view text) {
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

}  // namespace perfsheriff
