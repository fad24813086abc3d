// Reads the commit or tag that a pin file names, as PyTorch's ci_commit_pins/triton.txt does.
//
// The file comes from measured code, so a pattern runs with limits on its time and memory. Patterns
// have ICU's syntax, which is Perl's. `^` and `$` match at each line.
#pragma once

#include <cstddef>
#include <string>

namespace perfsheriff::git {

inline constexpr std::size_t kLargestPinFile = std::size_t{16} << 20;

// Throws bad input unless the pattern is a regular expression with at least one group.
void check_pin_pattern(const std::string& pattern);

struct PinText {
  std::string name;  // A SHA, short or full, or a tag.
  std::string rest;  // All else that the file says, to tell whether a commit only moved the pin.
};

// Takes the pattern's first group, at its first match. Without a pattern, the file must hold one
// word, apart from blank lines and `#` comments. Throws bad input that starts with `origin`.
PinText parse_pin_file(std::string bytes, const std::string& pattern, const std::string& origin);

}  // namespace perfsheriff::git
