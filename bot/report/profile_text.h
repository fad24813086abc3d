#pragma once

#include <span>
#include <string>

#include "bot/domain/profile_difference.h"

namespace perfsheriff {

// "Where the time went", for a terminal. Each profile starts with a blank line.
std::string profile_text(std::span<const ProfileDifference> differences);
// The same as a JSON array. docs/comparing.md lists the keys.
std::string profile_json(std::span<const ProfileDifference> differences);

}  // namespace perfsheriff
