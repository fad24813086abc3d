#include "core/base/disk.h"

#include <cstdint>

#include <sys/statvfs.h>

namespace perfsheriff {

bool disk_is_full(const std::filesystem::path& path) {
  // A write that fails often gives back a little of what it had taken.
  constexpr std::uint64_t kLeastRoom = 1U << 20U;
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) return false;
  // Some file systems count neither, and report no blocks or no inodes at all.
  return (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < kLeastRoom) ||
         (disk.f_files > 0 && disk.f_favail == 0);
}

}  // namespace perfsheriff
