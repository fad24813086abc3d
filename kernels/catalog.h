// The list of all benchmarks, with their names and problem sizes. The list is the same in every
// build. One that lacks CUDA or oneDNN skips those benchmarks and says why, so that none seems to
// have vanished.
//
// A name is OPERATOR/IMPLEMENTATION/SIZE/PRECISION/VARIANT, to which Google Benchmark appends
// "/manual_time". A part that `--precision` or `--deterministic` fixes is left out, so a benchmark
// has the same name in every cell of a matrix. f16 is only a storage type: sums are made in f32.
//
// The memory canaries use 128 MiB, so they partly measure the cache on a machine where one core can
// use more than about 32 MiB of it.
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
