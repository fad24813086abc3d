// This machine as a testbed's settings let us use it.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/model/job.h"
#include "core/process/launch.h"
#include "runner/host/core_pool.h"
#include "runner/host/locks.h"
#include "runner/host/nvml.h"
#include "runner/host/shield.h"

namespace perfsheriff {

struct Testbed {
  // Throws if the settings name cores, GPUs or an account that are not here.
  Testbed(Host its_host, Machine settings, const GpuInventory& inventory);

  // Throws unless the workload may have the GPUs that it asks for.
  std::size_t gpu_count_for(const Workload& workload) const;

  Host host;
  Machine machine;
  Topology topology;
  CorePool cores;
  std::vector<Gpu> gpus;
  std::string gpu_absence;
  std::optional<SystemAccount> account;
};

// Cores and GPUs that no other job uses, on a machine on which nothing is being built.
class Lease {
 public:
  // Waits until they are free.
  Lease(const Testbed& testbed, const MachineLocks& locks, std::size_t cores, std::size_t gpus);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // A run that needs less than the whole lease takes the first of each.
  std::vector<Core> cores(std::size_t count) const;
  std::vector<Gpu> gpus(std::size_t count) const;
  Confinement confinement(const std::vector<Core>& cores) const;

 private:
  bool claim(const MachineLocks& locks, std::size_t cores, std::size_t gpus);

  const Testbed& testbed_;
  std::vector<Core> cores_;
  std::vector<Gpu> gpus_;
  std::vector<int> affinity_before_;
  Descriptor measuring_;
  std::vector<Descriptor> held_;
  std::optional<Shield> shield_;  // Last, so that it is gone before the locks are.
};

}  // namespace perfsheriff
