#include "runner/host/cores.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include <hwloc.h>

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/process/supervise.h"

namespace perfsheriff::runner {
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

using CoreGroup = std::vector<Core>;

std::pair<bool, int> group_rank(const CoreGroup& group_cores) {
  return {group_cores[0].isolated, group_cores[0].kind};
}

std::vector<Core> listed_cores(const Topology& topology, const std::vector<int>& list) {
  std::vector<Core> cores;
  for (const int cpu : list) {
    const auto holds = [&](const Core& core) { return std::ranges::count(core.threads, cpu) > 0; };
    const auto found = std::ranges::find_if(topology.cores, holds);
    if (found == topology.cores.end()) {
      throw give_up("the testbed's `cores` names CPU {}, but only {} may be used here", cpu,
                    format_cpu_list(hardware_threads(topology.cores)));
    }
    if (std::ranges::any_of(cores, holds)) continue;
    cores.push_back(*found);
    cores.back().cpu = cpu;
  }
  return cores;
}

std::vector<CoreGroup> group_cores(const std::vector<Core>& cores) {
  std::map<std::tuple<bool, int, int>, CoreGroup, std::greater<>> by_rank;
  for (const Core& core : cores) by_rank[{core.isolated, core.kind, core.node}].push_back(core);
  std::vector<CoreGroup> groups;
  groups.reserve(by_rank.size());
  for (auto& [rank, members] : by_rank) groups.push_back(std::move(members));
  return groups;
}

// The default number of cores for a run: the size of the smallest top-ranked group. Groups with
// less than half the cores of the largest are ignored.
std::size_t default_pool_size(const std::vector<CoreGroup>& groups) {
  std::set<std::size_t> sizes;
  for (const CoreGroup& one : groups) {
    if (group_rank(one) == group_rank(groups[0])) sizes.insert(one.size());
  }
  return *sizes.lower_bound((*sizes.rbegin() + 1) / 2);
}

}  // namespace

Topology read_topology(const Host& host, const std::vector<int>& shielded) {
  const Hwloc hwloc = load_hwloc(host);
  const auto list = [&](const char* path) { return parse_cpu_list(host.read(path).value_or("")); };
  const std::vector<int> isolated = list("sys/devices/system/cpu/isolated");
  const std::vector<int> atoms = list("sys/devices/cpu_atom/cpus");
  const std::vector<int> allowed = bitmap_members(hwloc_topology_get_allowed_cpuset(hwloc.get()));
  const std::vector<int> ours = host.root == "/" ? process::affinity() : allowed;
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

CorePool::CorePool(const Topology& topology, const Machine& machine) {
  if (!machine.core_list.empty()) {
    groups_ = group_cores(listed_cores(topology, machine.core_list));
    for (const CoreGroup& one : groups_) size_ += one.size();
    max_size_ = size_;
    return;
  }
  std::vector<Core> cores = topology.cores;
  std::erase_if(cores, [](const Core& core) { return !core.auto_selectable; });
  if (cores.empty()) throw give_up("none of this machine's cores may be used");
  max_size_ = cores.size();
  // Leave the first core to the system, since it gets most of the kernel's own work.
  const auto first = std::ranges::find(cores, false, &Core::isolated);
  if (cores.size() > 1 && first != cores.end()) {
    system_core_ = *first;
    cores.erase(first);
  }
  groups_ = group_cores(cores);
  size_ = default_pool_size(groups_);
  if (!machine.core_count) return;
  size_ = static_cast<std::size_t>(std::max(*machine.core_count, 1));
  if (size_ > max_size_) {
    throw give_up("the testbed's `cores` is {}, but this machine offers {}. Lower it, or say auto",
                  size_, pluralize(max_size_, "physical core"));
  }
  max_size_ = size_;
}

std::vector<Core> CorePool::best() const {
  return choose(size_, std::nullopt, [](const Core&) { return true; });
}

std::size_t CorePool::count_for(const Workload& workload) const {
  if (!workload.cores) return size_;
  const auto count = static_cast<std::size_t>(std::max(*workload.cores, 1));
  if (count > max_size_) {
    throw give_up("suite {} asks for {} cores, but the testbed has {}. Lower the suite's `cores`",
                  workload.suite, count, pluralize(max_size_, "physical core"));
  }
  return count;
}

std::vector<Core> CorePool::choose(std::size_t count, std::optional<int> near,
                                   const std::function<bool(const Core&)>& is_free) const {
  std::vector<CoreGroup> groups = groups_;
  std::ranges::stable_sort(groups, std::greater<>(), [&](const CoreGroup& one) {
    return std::pair(group_rank(one), one[0].node == near);
  });
  const auto take = [&](const CoreGroup& from) {
    CoreGroup taken;
    for (const Core& core : from) {
      if (taken.size() < count && is_free(core)) taken.push_back(core);
    }
    return taken.size() == count ? taken : CoreGroup();
  };

  // If the cores that a job would get on an idle machine are busy, it waits. It does not fall back
  // to slower cores, or to cores farther from its GPU.
  const auto fits = [&](const CoreGroup& one) { return one.size() >= count; };
  if (const auto ideal = std::ranges::find_if(groups, fits); ideal != groups.end()) {
    if ((*ideal)[0].node == near) return take(*ideal);
    for (const CoreGroup& one : groups) {
      if (group_rank(one) != group_rank(*ideal)) continue;
      if (CoreGroup taken = take(one); !taken.empty()) return taken;
    }
    return {};
  }
  CoreGroup all;
  for (const CoreGroup& one : groups) all.insert(all.end(), one.begin(), one.end());
  if (system_core_ && all.size() < count) all.push_back(*system_core_);
  return take(all);
}

std::vector<int> measured_cpus(const std::vector<Core>& cores) {
  std::vector<int> cpus(cores.size());
  std::ranges::transform(cores, cpus.begin(), &Core::cpu);
  return cpus;
}

std::vector<int> hardware_threads(const std::vector<Core>& cores) {
  std::vector<int> cpus;
  for (const Core& core : cores) cpus.insert(cpus.end(), core.threads.begin(), core.threads.end());
  return cpus;
}

std::vector<int> numa_nodes(const std::vector<Core>& cores) {
  std::set<int> nodes;
  for (const Core& core : cores) nodes.insert(core.node);
  return {nodes.begin(), nodes.end()};
}

}  // namespace perfsheriff::runner
