// What a package requires of Python and of other packages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/sources/pep440.h"

namespace perfsheriff {

// Whether a version meets specifiers such as ">=3.9, !=3.10.*" (PEP 440). As for pip, those
// that cannot be read shut nothing out.
bool meets(const PythonVersion& version, std::string_view specifiers);

struct Requirement {
  std::string package;  // Its normal name.
  std::string specifiers;
  bool conditional = false;  // It has a marker, such as `platform_machine == "x86_64"`.
};

// The Requires-Dist fields of a wheel's METADATA, but for those of its extras. Unset if the text
// is something else, such as a proxy's error page.
std::optional<std::vector<Requirement>> read_requirements(std::string_view metadata);

}  // namespace perfsheriff
