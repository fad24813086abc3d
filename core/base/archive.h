// Unpacks other people's archives: zip, and tar that is plain or compressed by gzip, bzip2, xz or
// zstd. Safe to call from any thread.
//
// Nothing is written outside the folder, and no link that is left in it leads outside. libarchive
// only reads: its own writer needs the working directory and the umask, which threads share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace perfsheriff {

struct UnpackLimits {
  std::uint64_t bytes = 50'000'000'000;  // Of all files, as they are written, not as they claim.
  std::size_t entries = 500'000;
};

// By its content, whatever its name.
bool is_archive(const std::filesystem::path& file);

// Makes `folder` if it is missing. Files keep only their owner's permission to execute. A zip is
// read by its central directory, since a streamed one has no sizes elsewhere.
//
// Throws bad input for an archive that is damaged or past a limit, or that holds an absolute path,
// a "..", a link that leads outside, or a device. What was unpacked until then stays.
void unpack_archive(const std::filesystem::path& file, const std::filesystem::path& folder,
                    const UnpackLimits& limits = {});

}  // namespace perfsheriff
