// Everything in this folder compiles for the host and for a GPU, so the index arithmetic that a
// GPU runs is the arithmetic that the host's tests have run.
#pragma once

#include <atomic>

#ifdef __CUDACC__
#define PERFSHERIFF_HOST_DEVICE __host__ __device__
#else
#define PERFSHERIFF_HOST_DEVICE
#endif

namespace perfsheriff::kernels {

PERFSHERIFF_HOST_DEVICE constexpr int divide_up(int count, int group) {
  return (count + group - 1) / group;
}

PERFSHERIFF_HOST_DEVICE inline void atomic_add(float* sum, float term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#else
  std::atomic_ref(*sum).fetch_add(term, std::memory_order_relaxed);
#endif
}

}  // namespace perfsheriff::kernels
