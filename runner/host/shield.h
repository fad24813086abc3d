// CPU shielding: a cpuset that confines measured code to its cores, and keeps other processes off
// them. CPU affinity does neither, since a child can widen its own mask, and other processes are
// not bound by it.
//
// Under cgroup v2 the cpuset is a partition, and the kernel clears its cores. cgroup v1 has no
// partitions (`cpu_exclusive` binds only sibling cpusets). There, the processes in the runner's own
// cpuset are moved to one without the shielded cores, and moved back afterwards.
//
// The cgroup tree is the only state. A runner locks its cpuset's directory, so an unlocked one was
// left by a crash, and the next runner removes it.
#pragma once

#include <vector>

#include "core/base/files.h"
#include "runner/host/host.h"

namespace perfsheriff::runner {

class Shield {
 public:
  // Throws, with a remedy, if the cpuset cannot be created.
  Shield(Host host, const std::vector<int>& cpus);
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
  ~Shield();

  const fs::path& cgroup() const { return cgroup_; }

 private:
  void create(const std::vector<int>& cpus);

  Host host_;
  fs::path cgroup_;
  FileDescriptor lock_;
};

// The CPUs that are now inside any runner's shield.
std::vector<int> shielded_cpus(const Host& host);
// Removes the shields of runners that have exited, if we have permission.
void remove_stale_shields(const Host& host) noexcept;

}  // namespace perfsheriff::runner
