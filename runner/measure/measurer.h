// Takes a job's runs on the cores and GPUs that it has leased. Also times the canaries: fixed
// workloads, run before and after the job's runs, whose times change only if the machine does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/model/job_result.h"
#include "core/model/measurement.h"
#include "runner/host/testbed.h"
#include "runner/measure/interference.h"
#include "runner/measure/profiler.h"
#include "runner/workspace/builder.h"

namespace perfsheriff::runner {

struct RunId {
  int round = 0;
  std::size_t workload = 0;
  std::size_t build = 0;

  auto operator<=>(const RunId&) const = default;
};

// Returns the job's runs in the order to take them. Within a round, the builds of one workload run
// back to back, so that they meet the same machine conditions. Their order is random, so that no
// build always comes first.
std::vector<RunId> shuffled_rounds(const Job& job);

class Measurer {
 public:
  Measurer(const Job& job, JobDirectory directory, const Testbed& testbed, const Lease& lease,
           const Builder& builder, const CommandEnvironment& command_env);

  // Takes one run. The command is executed again if its filter dropped a wanted benchmark, or if it
  // was disturbed.
  Run take(const RunId& id);

 private:
  // One execution of a run's command.
  struct Execution {
    Run run;
    std::optional<Disturbance> disturbance;
  };

  Run take_measurement(const RunId& id);
  Run take_profile(const RunId& id);
  Execution execute(const RunId& id, const Workload& workload);
  Execution execute_with_filter_fallback(const RunId& id, Workload& workload);
  process::LaunchOptions launch_for(const RunId& id, const Workload& workload) const;
  void collect_results(process::SupervisedResult ending, const Workload& workload, Run& run) const;

  const Job& job_;
  JobDirectory directory_;
  const Testbed& testbed_;
  const Lease& lease_;
  const Builder& builder_;
  const CommandEnvironment& command_env_;
  // Pairs of workload and build whose filter drops a wanted benchmark.
  std::set<std::pair<std::size_t, std::size_t>> unfilterable_;
  Profiler profiler_{command_env_};
  std::set<std::size_t> unprofilable_;  // Workloads whose profile has failed.
  // By workload and build.
  std::map<std::pair<std::size_t, std::size_t>, std::optional<std::uint64_t>> binary_sizes_;
  ClockHistory clock_history_;
  int disturbed_runs_in_a_row_ = 0;  // Consecutive runs that stayed disturbed.
};

// Times the canaries, and adds a sample to each. A canary's value is the mean of its samples. Does
// nothing if perfsheriff-kernels is not installed beside the runner: canaries only help to explain
// a change, so a job never fails because of them.
void sample_canaries(const Lease& lease, const std::filesystem::path& log,
                     std::vector<Measurement>& canaries);

}  // namespace perfsheriff::runner
