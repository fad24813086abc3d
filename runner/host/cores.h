// The machine's CPU topology, and the choice of the cores that a run gets.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "core/model/job.h"
#include "runner/host/host.h"

namespace perfsheriff::runner {

// A physical core.
struct Core {
  int cpu = 0;               // The hardware thread that we use.
  std::vector<int> threads;  // All of its hardware threads. The others are left idle.
  int node = 0;              // The NUMA node.
  int kind = 0;              // Higher on the faster cores of a hybrid processor.
  bool isolated = false;
  // False outside our affinity mask: such a core is used only if `cores` lists it.
  bool auto_selectable = true;
};

struct Topology {
  std::vector<Core> cores;  // The cores that our cpuset allows, in hardware order.
  int nodes = 1;
};

// The `shielded` CPUs count as available, although another job's shield holds them for now.
Topology read_topology(const Host& host, const std::vector<int>& shielded = {});

// Chooses the cores for each run.
//
// Runs are comparable only on equivalent cores. So cores are grouped by NUMA node, core type and
// isolation, and a run stays within one group if that is large enough. size() depends only on the
// machine and the testbed's settings, because a confirmation must get as many cores as the nightly
// did.
class CorePool {
 public:
  // Throws if the testbed asks for cores that the machine lacks.
  CorePool(const Topology& topology, const Machine& machine);

  // The number of cores that `cores: all` stands for.
  std::size_t size() const { return size_; }
  // The cores that a run of size() cores gets on an idle machine.
  std::vector<Core> best() const;
  // The number of cores that the workload runs on. Throws if the testbed has too few.
  std::size_t count_for(const Workload& workload) const;
  // Returns `count` cores, or none if the run must wait for busy ones. `near` is the NUMA node of
  // the run's GPU.
  std::vector<Core> choose(std::size_t count, std::optional<int> near,
                           const std::function<bool(const Core&)>& is_free) const;

 private:
  std::vector<std::vector<Core>> groups_;  // Best first.
  std::optional<Core> system_core_;        // Used only if the other cores are too few.
  std::size_t size_ = 0;
  std::size_t max_size_ = 0;
};

// One hardware thread of each core: the CPUs that measured code runs on.
std::vector<int> measured_cpus(const std::vector<Core>& cores);

// Every hardware thread of the cores, including the idle SMT siblings.
std::vector<int> hardware_threads(const std::vector<Core>& cores);
std::vector<int> numa_nodes(const std::vector<Core>& cores);

}  // namespace perfsheriff::runner
