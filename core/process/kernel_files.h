// Files in /proc and /sys. Any of them may be missing, or vanish while it is read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff {

// Without the white space at its ends.
std::optional<std::string> read_kernel_file(const std::filesystem::path& path);
// In place and in one piece, as the kernel wants it. On failure `errno` says why.
[[nodiscard]] bool write_kernel_file(const std::filesystem::path& path, std::string_view text);

// The names in a folder, sorted.
std::vector<std::string> entries_of(const std::filesystem::path& folder);

// The words that are whole numbers.
std::vector<std::uint64_t> numbers_in(std::string_view text);
// The value on the first line that reads "NAME: value", or nothing.
std::string field_of(std::string_view text, std::string_view name);

}  // namespace perfsheriff
