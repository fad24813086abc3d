#pragma once

#include <cstdint>
#include <filesystem>

namespace perfsheriff {

// Whether the disk that holds `path` has next to no room or no inode left. False if it cannot be
// asked. A write that fails often gives back a little of what it had taken, hence `least_room`.
bool disk_is_full(const std::filesystem::path& path, std::uint64_t least_room = 1U << 20U);

}  // namespace perfsheriff
