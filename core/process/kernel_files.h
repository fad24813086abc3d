// The remaining functions are for files in /proc and /sys, which may be missing or may vanish while
// they are read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff {

// Returns the trimmed content, or nothing if the file cannot be read.
std::optional<std::string> read_kernel_file(const std::filesystem::path& path);
// Writes in place with a single `write`, as the kernel requires. Sets `errno` on failure.
[[nodiscard]] bool write_kernel_file(const std::filesystem::path& path, std::string_view text);

// The sorted names in a directory. Empty if it cannot be read.
std::vector<std::string> list_entry_names(const std::filesystem::path& folder);

// Parses the words of the text that are integers, and skips the others.
std::vector<std::uint64_t> parse_integers(std::string_view text);
// The value in the first line of the form "NAME: value". Empty if there is none.
std::string find_proc_field(std::string_view text, std::string_view name);

}  // namespace perfsheriff
