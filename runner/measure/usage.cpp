#include "runner/measure/usage.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/process/counter.h"

namespace perfsheriff::runner {

void require_counters(const Workload& workload, std::span<const Gpu> gpus) {
  const auto refusal = [&](Usage usage, std::string_view obstacle) {
    return give_up("suite {} measures {}, but {}, or remove it from `measure`", workload.suite,
                   name_of(usage), obstacle);
  };
  if (requests(workload, Usage::Instructions)) {
    const std::string obstacle = EventCounter(instructions_event()).obstacle();
    if (!obstacle.empty()) throw refusal(Usage::Instructions, obstacle);
  }
  for (const Gpu& gpu : gpus) {
    if (!requests(workload, Usage::GpuEnergy) || gpu.energy()) continue;
    throw refusal(Usage::GpuEnergy,
                  fmt::format("GPU {} has no energy counter. Use one that has", gpu.index()));
  }
}

std::optional<double> total_energy(std::span<const Gpu> gpus) {
  std::optional<double> total;
  for (const Gpu& gpu : gpus) {
    const std::optional<double> energy = gpu.energy();
    if (!energy) return std::nullopt;
    total = total.value_or(0) + *energy;
  }
  return total;
}

std::optional<std::uint64_t> size_of_binaries(const BuildDirectory& build,
                                              const Workload& workload) {
  std::vector<std::string> globs;
  for (const std::string& glob : workload.binaries) {
    const std::string normal = fs::path(glob).lexically_normal();
    globs.insert(globs.end(), {normal, "../prefix/" + normal});
  }
  std::optional<std::uint64_t> total;
  walk_build(build, [&](fs::recursive_directory_iterator& entry) {
    if (entry->path().filename() == ".git") entry.disable_recursion_pending();
    const std::string file = entry->path().lexically_relative(build.source());
    const auto matches = [&](const std::string& glob) { return glob_match(glob, file); };
    // A symbolic link could lead out of the build, or count a library twice.
    std::error_code gone;
    if (std::ranges::none_of(globs, matches) || !fs::is_regular_file(entry->symlink_status(gone))) {
      return;
    }
    if (const std::uint64_t size = entry->file_size(gone); !gone) total = total.value_or(0) + size;
  });
  if (!total) log::warning("no file matches the `binaries` of suite {}", workload.suite);
  return total;
}

}  // namespace perfsheriff::runner
