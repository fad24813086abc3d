// Hides the secrets that are written out in a configured command, before an issue quotes it.
#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

inline constexpr std::string_view kShellWordEnds = " \t\n\"';&|()<>`";

// Puts `***` in place of each known secret, of each value whose name says that it is one, and of
// each word that looks like a generated key.
std::string mask_command(std::string_view command);

}  // namespace perfsheriff
