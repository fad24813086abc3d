#pragma once

#include <string_view>

#include "bot/sources/pep440.h"

namespace perfsheriff {

// Whether a final release meets specifiers such as ">=3.9, !=3.10.*" (PEP 440). As for pip, those
// that cannot be read shut nothing out.
bool meets(const PythonVersion& release, std::string_view specifiers);

}  // namespace perfsheriff
