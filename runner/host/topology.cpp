#include "runner/host/topology.h"

#include <algorithm>
#include <memory>

#include <hwloc.h>

#include "core/base/error.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/process/launch.h"

namespace perfsheriff {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// Sets a variable for the current scope. hwloc takes some settings only from the environment, and
// measured code must not inherit them.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    ::setenv(name, value, 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// Disables plugins, cache discovery and the x86 probe, which visits every core. hwloc then loads in
// a millisecond.
Hwloc load_hwloc(const Host& host) {
  const ScopedVariable plugins("HWLOC_PLUGINS_PATH", "");
  const ScopedVariable components("HWLOC_COMPONENTS", "linux,no_os,stop");
  const ScopedVariable root("HWLOC_FSROOT", host.root.c_str());
  hwloc_topology_t made = nullptr;
  if (hwloc_topology_init(&made) != 0) throw system_failure("read the machine's topology");
  Hwloc topology(made, hwloc_topology_destroy);
  hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_cache_types_filter(made, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_icache_types_filter(made, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(made) != 0) throw system_failure("read the machine's topology");
  return topology;
}

std::vector<int> bitmap_members(hwloc_const_bitmap_t set) {
  std::vector<int> members;
  for (int at = hwloc_bitmap_first(set); at >= 0; at = hwloc_bitmap_next(set, at)) {
    members.push_back(at);
  }
  return members;
}

// Returns 1 for a performance core, and 0 for an efficiency core. hwloc's CPU kinds are not used:
// they also differ by maximum frequency, which varies among the identical cores of one chip.
int core_kind(const Host& host, int cpu, const std::vector<int>& atoms) {
  if (!atoms.empty()) return std::ranges::count(atoms, cpu) == 0 ? 1 : 0;
  constexpr int kBigCapacity = 700;  // Out of 1024. Arm's little cores have under half.
  const auto capacity = host.read(fmt::format("sys/devices/system/cpu/cpu{}/cpu_capacity", cpu));
  return !capacity || parse_number(trim(*capacity)).value_or(kBigCapacity) >= kBigCapacity ? 1 : 0;
}

}  // namespace

Topology read_topology(const Host& host, const std::vector<int>& shielded) {
  const Hwloc hwloc = load_hwloc(host);
  const auto list = [&](const char* path) { return parse_cpu_list(host.read(path).value_or("")); };
  const std::vector<int> isolated = list("sys/devices/system/cpu/isolated");
  const std::vector<int> atoms = list("sys/devices/cpu_atom/cpus");
  const std::vector<int> allowed = bitmap_members(hwloc_topology_get_allowed_cpuset(hwloc.get()));
  const std::vector<int> ours = host.root == "/" ? affinity() : allowed;
  // Slurm may use no cpuset. Our affinity mask is then the only sign of which CPUs are ours.
  const bool under_slurm = std::getenv("SLURM_JOB_ID") != nullptr;
  const auto in = [](const std::vector<int>& set, int cpu) {
    return std::ranges::count(set, cpu) > 0;
  };
  const auto usable = [&](int cpu) {
    return under_slurm ? in(ours, cpu) : in(allowed, cpu) || in(shielded, cpu);
  };
  // Isolated CPUs are never in a default affinity mask, so they count without being in ours.
  const auto auto_selectable = [&](int cpu) {
    return usable(cpu) && (in(ours, cpu) || in(isolated, cpu) || in(shielded, cpu));
  };

  Topology topology{.nodes = hwloc_get_nbobjs_by_type(hwloc.get(), HWLOC_OBJ_NUMANODE)};
  const int depth = hwloc_get_type_or_below_depth(hwloc.get(), HWLOC_OBJ_CORE);
  for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_depth(hwloc.get(), depth, at));) {
    const std::vector<int> threads = bitmap_members(at->cpuset);
    auto cpu = std::ranges::find_if(threads, auto_selectable);
    if (cpu == threads.end()) cpu = std::ranges::find_if(threads, usable);
    if (cpu == threads.end()) continue;
    topology.cores.push_back({.cpu = *cpu,
                              .threads = threads,
                              .node = std::max(hwloc_bitmap_first(at->nodeset), 0),
                              .kind = core_kind(host, *cpu, atoms),
                              .isolated = in(isolated, *cpu),
                              .auto_selectable = auto_selectable(*cpu)});
  }
  return topology;
}

}  // namespace perfsheriff
