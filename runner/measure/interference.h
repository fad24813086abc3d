// Whether something else took a share of a run's cores or GPUs.
//
// The sign is time spent ready to run but waiting for a core. A program's own threads cause that
// too, so a wait counts only as far as others can be shown to have had the core:
// - The first thread cannot have waited for its own program longer than the rest of it ran. That
//   is exact to the microsecond, and settles most runs.
// - All threads together cannot have waited for others longer than the cores were busy with them.
//   The kernel counts that in ticks of 10 ms, so it tells only on longer runs.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/process/supervise.h"
#include "runner/host/host.h"
#include "runner/host/nvml.h"

namespace perfsheriff {

struct Disturbance {
  std::string cause;
  double share = 0;     // Of the run's time that it may have cost.
  bool spoils = false;  // Whether the figures say nothing at all about the build.
};

// Summed over a run's cores, since the machine started.
struct CoreCounters {
  Duration busy{0};
  Duration stolen{0};  // By the hypervisor.
  std::uint64_t throttles = 0;
};

CoreCounters read_core_counters(const Host& host, const std::vector<int>& cpus);
std::optional<Disturbance> judge_cores(const CoreCounters& before, const CoreCounters& after,
                                       const ProcessEnding& ending, std::size_t cores);

// From just before a run to just after it.
class GpuWatch {
 public:
  explicit GpuWatch(std::vector<Gpu> gpus);

  // `ours` are the run's processes: none, once it has ended.
  void observe(const std::vector<int>& ours);

  const std::optional<Disturbance>& disturbance() const { return disturbance_; }
  // Over all its GPUs, beyond what was in use before.
  std::uint64_t peak_memory() const { return peak_memory_ - memory_before_; }
  std::optional<double> mean_utilization_pct() const;

 private:
  std::vector<Gpu> gpus_;
  std::set<int> ours_;
  std::optional<Disturbance> disturbance_;
  std::uint64_t memory_before_ = 0;
  std::uint64_t peak_memory_ = 0;
  double utilization_sum_ = 0;
  int utilization_count_ = 0;
};

}  // namespace perfsheriff
