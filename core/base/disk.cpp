#include "core/base/disk.h"

#include <cstdint>

#include <sys/statvfs.h>

namespace perfsheriff {

bool disk_is_full(const std::filesystem::path& path, std::uint64_t least_room) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) return false;
  // Some file systems count neither, and report no blocks or no inodes at all.
  return (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < least_room) ||
         (disk.f_files > 0 && disk.f_favail == 0);
}

}  // namespace perfsheriff
