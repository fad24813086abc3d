// Every benchmark, with its name and its problem. The list is the same in every build: one that
// lacks CUDA or oneDNN skips those benchmarks and says why, so that none seems to have vanished.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/options.h"

namespace perfsheriff::kernels {

// Of one iteration.
struct Work {
  double bytes = 0;       // The least that must move: each input read and each output written once.
  double operations = 0;  // A multiply-add is two. With no arithmetic: stores, loads or launches.
};

struct Benchmark {
  std::string name;
  Work work;
  std::function<Kernel()> make;
  int iterations_per_run = 1;  // More where one would be too short to time.
};

// OpenMP's thread count must be set first.
std::vector<Benchmark> catalog(const Options& options);

}  // namespace perfsheriff::kernels
