#include "core/base/disk.h"

#include <cstdint>

#include <sys/statvfs.h>

namespace perfsheriff {

bool disk_is_full(const std::filesystem::path& path, std::uint64_t min_free_bytes) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) return false;
  // File systems that do not count blocks or inodes report a total of zero.
  return (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < min_free_bytes) ||
         (disk.f_files > 0 && disk.f_favail == 0);
}

}  // namespace perfsheriff
