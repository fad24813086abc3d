#pragma once

#include <string_view>

namespace perfsheriff {

// If a Download's folder holds this file, the version's files cannot be had, and it says why.
constexpr std::string_view kDownloadFailure = ".unavailable";

}  // namespace perfsheriff
