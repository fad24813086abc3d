// Detects whether something else used a run's cores or GPUs.
//
// For cores, the evidence is run-queue delay: time that a thread spent ready to run, but waiting
// for a core. A program's own threads cause such delay too, so we count only the part that other
// processes must have caused. There are two estimates of it, and the larger is used:
// - The main thread's delay, less the CPU time of the program's other threads. This is exact to the
//   microsecond, and decides most runs.
// - The delay of all threads, capped by the time that the cores spent on other processes. The
//   kernel counts that time in ticks of 10 ms, so this helps only on longer runs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/process/supervise.h"
#include "runner/host/host.h"
#include "runner/host/nvml.h"

namespace perfsheriff::runner {

struct Disturbance {
  std::string cause;
  double share = 0;                  // The fraction of the run's time that it may have cost.
  bool invalidates_results = false;  // The run's results say nothing about the build.
};

// Totals since boot, summed over a run's cores.
struct CoreCounters {
  Duration busy{0};
  Duration stolen{0};  // Taken by the hypervisor.
  std::uint64_t throttles = 0;
};

CoreCounters read_core_counters(const Host& host, const std::vector<int>& cpus);

// Compares the counters from before and after a run. Returns nothing if the run was undisturbed.
std::optional<Disturbance> detect_cpu_interference(const CoreCounters& before,
                                                   const CoreCounters& after,
                                                   const process::SupervisedResult& ending,
                                                   std::size_t cores);

// One GPU's clock during one execution of a command.
struct GpuClock {
  unsigned gpu = 0;
  double mean_mhz = 0;                  // While the GPU was not idle.
  ClockLimit limit = ClockLimit::None;  // A cap that the GPU reached.

  // For example, "945 MHz (power cap)".
  std::string text() const;
};

// Samples a run's GPUs, from just before the run to just after it.
class GpuMonitor {
 public:
  explicit GpuMonitor(std::vector<Gpu> gpus);

  // Takes one sample. `ours` lists the run's processes, and is empty once the run has ended.
  void observe(const std::vector<int>& ours);

  const std::optional<Disturbance>& disturbance() const { return disturbance_; }
  // The peak over all of the run's GPUs, less what was in use before the run.
  std::uint64_t peak_memory() const { return peak_memory_ - memory_before_; }
  std::optional<double> mean_utilization_pct() const;

  // The clocks of the GPUs that were seen to be busy.
  std::vector<GpuClock> clocks() const;

 private:
  struct ClockSamples {
    double sum_mhz = 0;
    int count = 0;
    ClockLimit limit = ClockLimit::None;
  };

  std::vector<Gpu> gpus_;
  std::map<unsigned, ClockSamples> clocks_;  // By the GPU's index.
  std::set<int> ours_;
  std::optional<Disturbance> disturbance_;
  std::uint64_t memory_before_ = 0;
  std::uint64_t peak_memory_ = 0;
  double utilization_sum_ = 0;
  int utilization_count_ = 0;
};

// Detects GPU throttling by comparing a run's clock with those of the job's earlier runs.
//
// A fixed fraction of the rated clock would not work: a healthy L4 under load sits at its power
// cap, at 810 to 1,081 of 2,040 MHz. The clock at a cap also depends on the code. So a build's run
// is compared with that build's earlier runs, and only its first run with those of other builds. A
// low clock that lasts becomes the usual one, since it is then the card's real speed.
class ClockHistory {
 public:
  std::optional<Disturbance> check_and_record(std::size_t workload, std::size_t build,
                                              std::span<const GpuClock> clocks);

 private:
  std::map<std::tuple<unsigned, std::size_t, std::size_t>, std::vector<double>> by_build_;
  std::map<std::tuple<unsigned, std::size_t>, std::vector<double>> by_workload_;
};

}  // namespace perfsheriff::runner
