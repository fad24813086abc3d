// A cpuset that holds measured code, and keeps other tasks off its cores.
//
// Affinity alone does neither: a child can widen its own, and it says nothing to other tasks.
// Under cgroup v2 the cpuset is a partition, and the kernel clears its cores. Version 1 has no
// such thing (`cpu_exclusive` binds only sibling cpusets), so the tasks of the runner's own cpuset
// are moved to one that lacks the shielded cores, and back.
//
// The cgroup tree is the only state. A runner holds a lock on its cpuset's folder, so a folder
// that nobody holds is left from a crash, and whoever comes next removes it.
#pragma once

#include <vector>

#include "core/base/files.h"
#include "runner/host/host.h"

namespace perfsheriff {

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
  Descriptor lock_;
};

// The CPUs that are now inside any runner's shield.
std::vector<int> shielded_cpus(const Host& host);
// Removes the shields of runners that have exited, if we have permission.
void remove_stale_shields(const Host& host) noexcept;

}  // namespace perfsheriff
