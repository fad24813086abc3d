// What a package requires of Python and of other packages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/sources/pep440.h"

namespace perfsheriff {

// Whether a version satisfies specifiers such as ">=3.9, !=3.10.*". As in pip, invalid specifiers
// exclude nothing.
bool satisfies(const PythonVersion& version, std::string_view specifiers);

struct Requirement {
  std::string package;  // The normalized name.
  std::string specifiers;
  bool conditional = false;  // It has a marker, such as `platform_machine == "x86_64"`.
};

// Parses the Requires-Dist fields of a wheel's METADATA, except those of extras. Returns nothing if
// the text is not metadata, such as a proxy's error page.
std::optional<std::vector<Requirement>> read_requirements(std::string_view metadata);

}  // namespace perfsheriff
