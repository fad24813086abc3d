#pragma once

#include <cstdint>
#include <filesystem>

namespace perfsheriff {

// Whether the disk that holds `path` has no free inode, or less than `min_free_bytes` free. The
// margin is needed because a failed write often releases a little space. Returns false if the disk
// cannot be queried.
bool disk_is_full(const std::filesystem::path& path, std::uint64_t min_free_bytes = 1U << 20U);

}  // namespace perfsheriff
