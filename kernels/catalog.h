// Every benchmark, with its name and its problem. The list is the same in every build: one that
// lacks CUDA or oneDNN skips those benchmarks and says why, so that none seems to have vanished.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/options.h"

namespace perfsheriff::kernels {

// The work of one iteration, from which `bytes_per_second` and `operations_per_second` are
// computed.
struct Work {
  double bytes = 0;  // Each input read once, and each output written once.
  // A multiply-add counts as two. Kernels without arithmetic count their stores, loads or launches.
  double operations = 0;
};

struct Benchmark {
  std::string name;
  Work work;
  std::function<Kernel()> make;
  int iterations_per_run = 1;  // More than 1 if a single iteration is too short to time.
};

// Returns the benchmarks that `options` select. Set OpenMP's thread count first.
std::vector<Benchmark> catalog(const Options& options);

}  // namespace perfsheriff::kernels
