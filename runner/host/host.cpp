#include "runner/host/host.h"

#include <algorithm>

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/kernel_files.h"

namespace perfsheriff {

std::optional<std::string> Host::read(const fs::path& path) const {
  return read_kernel_file(root / path);
}

std::vector<std::string> Host::find(std::string_view pattern) const {
  std::vector<std::string> paths{""};
  for (const std::string_view part : split(pattern, '/')) {
    std::vector<std::string> longer;
    for (const fs::path path : paths) {
      std::error_code absent;
      if (part.find('*') != std::string_view::npos) {
        for (const std::string& name : entries_of(root / path)) {
          if (glob_match(part, name)) longer.push_back(path / name);
        }
      } else if (fs::exists(root / path / part, absent)) {
        longer.push_back(path / part);
      }
    }
    paths = std::move(longer);
  }
  return paths;
}

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string_view range : split(text, ',')) {
    const auto ends = numbers_in(replace_all(range, "-", " "));
    if (ends.empty()) continue;
    for (auto cpu = ends.front(); cpu <= ends.back(); ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::string format_cpu_list(std::vector<int> cpus) {
  std::ranges::sort(cpus);
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] <= cpus[last] + 1) ++last;
    ranges.push_back(std::to_string(cpus[first]));
    if (cpus[last] != cpus[first]) ranges.back() += "-" + std::to_string(cpus[last]);
  }
  return join(ranges, ",");
}

}  // namespace perfsheriff
