#include "runner/workspace/seal.h"

#include <cstdint>

#include <fmt/core.h>

#include "core/base/hash.h"
#include "core/base/log.h"
#include "runner/workspace/usage.h"

namespace perfsheriff {
namespace {

fs::path checksum_file(const BuildFolder& build) { return build.root / "seal"; }

// Hashes each file's name and size. The hashes are summed, since directory order is arbitrary.
std::string compute_checksum(const BuildFolder& build) {
  std::uint64_t sum = 0;
  const std::size_t root = build.root.native().size();
  walk_build(build, [&](const fs::recursive_directory_iterator& entry) {
    std::error_code unreadable;
    const bool plain = !entry->is_symlink(unreadable) && entry->is_regular_file(unreadable);
    const std::string line = fmt::format("{} {}", plain ? entry->file_size(unreadable) : 0,
                                         entry->path().native().substr(root));
    sum += std::stoull(short_hash(line).substr(0, 16), nullptr, 16);
  });
  return fmt::format("{:016x}\n", sum);
}

}  // namespace

void save_checksum(const BuildFolder& build) noexcept {
  try {
    write_file(checksum_file(build), compute_checksum(build));
  } catch (const std::exception& failure) {
    log::write(log::Level::Warning, failure.what());
  }
}

void remove_checksum(const BuildFolder& build) { fs::remove(checksum_file(build)); }

bool checksum_differs(const BuildFolder& build) {
  return fs::exists(checksum_file(build)) &&
         read_file(checksum_file(build)) != compute_checksum(build);
}

}  // namespace perfsheriff
