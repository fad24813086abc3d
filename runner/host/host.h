#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff {

// Reads /proc and /sys below `root`, which tests point at a fake tree. Paths have no leading slash.
struct Host {
  std::filesystem::path root = "/";

  std::optional<std::string> read(const std::filesystem::path& path) const;
  // Returns the existing paths that match `pattern`, whose components may contain `*`.
  std::vector<std::string> find(std::string_view pattern) const;
};

// Converts from and to the kernel's CPU list format, such as "0-3,8". Invalid parts are ignored.
std::vector<int> parse_cpu_list(std::string_view text);
std::string format_cpu_list(std::vector<int> cpus);

}  // namespace perfsheriff
