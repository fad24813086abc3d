#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// The content of gzip data; any other bytes as they are. Throws bad input if it is cut off.
std::string gunzip_if_packed(std::string bytes, std::string_view origin);

}  // namespace perfsheriff
