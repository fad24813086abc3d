#include "runner/host/core_pool.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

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
                  size_, count_of(max_size_, "physical core"));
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
                  workload.suite, count, count_of(max_size_, "physical core"));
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

}  // namespace perfsheriff
