// Unpacks untrusted archives (zip, and tar that is plain or compressed with gzip, bzip2, xz or
// zstd) and gzip data. Safe to call from any thread.
//
// Nothing is written outside the target directory, and no unpacked link points outside it.
// libarchive is used only for reading, because its writer depends on the working directory and the
// umask, which all threads share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace perfsheriff {

struct UnpackLimits {
  std::uint64_t bytes = 50'000'000'000;  // Total bytes written, whatever the headers claim.
  std::size_t entries = 500'000;
};

// Decides by the file's content, not by its name.
bool is_archive(const std::filesystem::path& file);

// Creates `directory` if it is missing. Of a file's permissions, only the owner's execute bit is
// kept. A zip is read through its central directory, because a streamed zip has no sizes elsewhere.
//
// Throws bad input if the archive is damaged, exceeds a limit, or contains an absolute path, a
// "..", a link that points outside, or a device. Files unpacked before the error are not removed.
void unpack_archive(const std::filesystem::path& file, const std::filesystem::path& directory,
                    const UnpackLimits& limits = {});

// Decompresses gzip data, and returns any other bytes unchanged. Throws bad input if the data is
// truncated, damaged or larger than 2 GiB. `origin` names the data in errors.
std::string gunzip_if_compressed(std::string bytes, std::string_view origin);

}  // namespace perfsheriff
