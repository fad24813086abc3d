// The cores, GPUs and account that a testbed's settings select on this machine, and the lease that
// reserves them for one job.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/model/job.h"
#include "core/process/supervise.h"
#include "runner/host/cores.h"
#include "runner/host/locks.h"
#include "runner/host/nvml.h"
#include "runner/host/shield.h"

namespace perfsheriff::runner {

struct Testbed {
  // Throws if the settings name cores, GPUs or an account that the machine lacks.
  Testbed(Host this_host, Machine settings, const GpuInventory& inventory);

  // The number of GPUs that the workload gets. Throws if the testbed has too few.
  std::size_t gpu_count_for(const Workload& workload) const;

  Host host;
  Machine machine;
  Topology topology;
  CorePool cores;
  std::vector<Gpu> gpus;
  std::string gpu_unavailable_reason;
  std::optional<process::SystemAccount> account;  // Set if measured code runs as another user.
};

// Exclusive use of some cores and GPUs. While a lease exists, no job builds on this machine.
class Lease {
 public:
  // Blocks until that many cores and GPUs are free.
  Lease(const Testbed& testbed, const MachineLocks& locks, std::size_t cores, std::size_t gpus);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // The first `count` of the leased cores or GPUs, for a run that needs fewer than all.
  std::vector<Core> cores(std::size_t count) const;
  std::vector<Gpu> gpus(std::size_t count) const;
  process::Confinement confinement(const std::vector<Core>& cores) const;

 private:
  bool claim(const MachineLocks& locks, std::size_t cores, std::size_t gpus);

  const Testbed& testbed_;
  std::vector<Core> cores_;
  std::vector<Gpu> gpus_;
  std::vector<int> affinity_before_;
  FileDescriptor measuring_;
  std::vector<FileDescriptor> held_;
  // Declared last, so that it is removed before the locks are released.
  std::optional<Shield> shield_;
};

}  // namespace perfsheriff::runner
