// The version of perfsheriff. CMake passes it to version.cpp alone, so changing it rebuilds little.
#pragma once

#include <string_view>

namespace perfsheriff {

std::string_view version();

}  // namespace perfsheriff
