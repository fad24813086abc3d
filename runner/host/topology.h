#pragma once

#include <vector>

#include "runner/host/host.h"

namespace perfsheriff {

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

}  // namespace perfsheriff
