#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff {

// A machine, as its /proc and /sys show it. Paths are given without their first slash.
struct Host {
  std::filesystem::path root = "/";

  std::optional<std::string> read(const std::filesystem::path& path) const;
  // The paths that exist, of those that match a pattern with `*` in some of its parts.
  std::vector<std::string> find(std::string_view pattern) const;
};

// "0-3,8", as the kernel writes sets of CPUs. What it cannot read is passed over.
std::vector<int> parse_cpu_list(std::string_view text);
std::string format_cpu_list(std::vector<int> cpus);

}  // namespace perfsheriff
