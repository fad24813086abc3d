#pragma once

#include <string_view>

namespace perfsheriff {

// If a Download's directory has a file of this name, the download failed, and the file says why.
constexpr std::string_view kDownloadFailure = ".unavailable";

}  // namespace perfsheriff
