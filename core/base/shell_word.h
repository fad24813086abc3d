#pragma once

#include <string>
#include <string_view>

#include "core/base/text.h"

namespace perfsheriff {

// One word of a shell command, whatever it holds.
inline std::string shell_word(std::string_view text) {
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

}  // namespace perfsheriff
