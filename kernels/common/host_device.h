// Support for code that compiles for both the host and a GPU, as everything in this directory does.
// The GPU thus runs the same index arithmetic that the tests check on the host.
#pragma once

#include <atomic>

#ifdef __CUDACC__
#define PERFSHERIFF_HOST_DEVICE __host__ __device__
#else
#define PERFSHERIFF_HOST_DEVICE
#endif

// An array stays in a GPU's registers only if the loops over it are unrolled.
#ifdef __CUDA_ARCH__
#define PERFSHERIFF_UNROLL _Pragma("unroll")
#else
#define PERFSHERIFF_UNROLL
#endif

namespace perfsheriff::kernels {

PERFSHERIFF_HOST_DEVICE constexpr int divide_up(int count, int group) {
  return (count + group - 1) / group;
}

// Device code cannot call std::min.
PERFSHERIFF_HOST_DEVICE constexpr int smaller(int a, int b) { return a < b ? a : b; }

PERFSHERIFF_HOST_DEVICE inline void atomic_add(float* sum, float term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#else
  std::atomic_ref(*sum).fetch_add(term, std::memory_order_relaxed);
#endif
}

}  // namespace perfsheriff::kernels
