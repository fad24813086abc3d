// Wraps a command in a profiler: perf, py-spy or Nsight Systems. The command's environment,
// standard output and exit status stay its own. Each profiler writes its files into `directory`.
#pragma once

#include <optional>

#include "core/base/files.h"
#include "core/process/supervise.h"

namespace perfsheriff::runner {

inline constexpr const char* kPerfFile = "perf.data";
inline constexpr const char* kPySpyFile = "py-spy.txt";
inline constexpr const char* kNsysFile = "nsys.sqlite";

// Samples for each second on a CPU. No rate is a round number, which could run in lockstep with a
// timer in the program.
inline constexpr int kPythonRate = 499;
struct PerfRates {
  int self_times = 2999;
  std::optional<int> stacks;  // Unset to record no call stacks.
};

// Throws if perf is not installed.
process::LaunchOptions under_perf(process::LaunchOptions launch, const fs::path& directory,
                                  const PerfRates& rates);
// If py-spy cannot start, the command runs without it.
process::LaunchOptions under_py_spy(process::LaunchOptions launch, const fs::path& directory,
                                    const fs::path& py_spy);
// Throws if nsys is not installed.
process::LaunchOptions under_nsys(process::LaunchOptions launch, const fs::path& directory);

}  // namespace perfsheriff::runner
