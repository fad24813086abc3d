// A bisection for a terminal and for programs. Each ends with a newline.
#pragma once

#include <string>

#include "bot/domain/bisection.h"

namespace perfsheriff {

std::string bisection_text(const Bisection& bisection);
// docs/histories.md lists the keys.
std::string bisection_json(const Bisection& bisection);

}  // namespace perfsheriff
