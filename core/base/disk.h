#pragma once

#include <filesystem>

namespace perfsheriff {

// Whether the disk that holds `path` has next to no room or no inode left. False if it cannot be
// asked.
bool disk_is_full(const std::filesystem::path& path);

}  // namespace perfsheriff
