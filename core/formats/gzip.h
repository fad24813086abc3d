#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// Decompresses gzip data, and returns any other bytes unchanged. Throws bad input if the data is
// truncated, damaged or larger than 2 GiB. `origin` names the data in errors.
std::string gunzip_if_compressed(std::string bytes, std::string_view origin);

}  // namespace perfsheriff
