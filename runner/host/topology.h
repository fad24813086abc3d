#pragma once

#include <vector>

#include "runner/host/host.h"

namespace perfsheriff {

// A physical core.
struct Core {
  int cpu = 0;               // The one hardware thread that we use.
  std::vector<int> threads;  // All of them. The others are left idle.
  int node = 0;
  int kind = 0;  // Higher on the faster cores of a hybrid processor.
  bool isolated = false;
  bool offered = true;  // Whether to take it unasked: false outside our own affinity.
};

struct Topology {
  std::vector<Core> cores;  // Those that our cpuset allows, in the hardware's order.
  int nodes = 1;
};

// `borrowed` are CPUs that count as ours, though another job's shield holds them for now.
Topology read_topology(const Host& host, const std::vector<int>& borrowed = {});

}  // namespace perfsheriff
