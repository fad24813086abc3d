// Which cores a testbed measures on.
//
// Runs are only comparable on like cores, so a run gets one group where that is large enough: one
// NUMA node, one kind of core, and all isolated or none. `size` depends on the machine and the
// testbed alone, since a confirmation must get as many cores as the nightly did.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "core/model/job.h"
#include "runner/host/topology.h"

namespace perfsheriff {

class CorePool {
 public:
  // Throws if the testbed asks for cores that the machine lacks.
  CorePool(const Topology& topology, const Machine& machine);

  // What `cores: all` means.
  std::size_t size() const { return size_; }
  // The cores that a run of that size gets on an idle machine.
  std::vector<Core> best() const;
  // Throws unless a run may have that many.
  std::size_t count_for(const Workload& workload) const;
  // Empty if it has to wait for cores that are not free. `near` is the node of the run's GPU.
  std::vector<Core> choose(std::size_t count, std::optional<int> near,
                           const std::function<bool(const Core&)>& is_free) const;

 private:
  std::vector<std::vector<Core>> groups_;  // Best first.
  std::optional<Core> spare_;              // The system's, used only when the others are too few.
  std::size_t size_ = 0;
  std::size_t most_ = 0;
};

std::vector<int> cpus_of(const std::vector<Core>& cores);
std::vector<int> threads_of(const std::vector<Core>& cores);
std::vector<int> nodes_of(const std::vector<Core>& cores);

}  // namespace perfsheriff
