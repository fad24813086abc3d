#pragma once

#include <string_view>

namespace perfsheriff {

std::string_view version();

}  // namespace perfsheriff
