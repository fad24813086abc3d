#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// The first 80 bits of the SHA-256, in hex: short enough for a path, and long enough that
// accidental collisions do not occur.
std::string short_hash(std::string_view text);

}  // namespace perfsheriff
