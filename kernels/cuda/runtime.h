// Memory and timing on the first visible GPU. All work goes to the default stream, which cuBLAS and
// cuDNN use too, so it runs in the order in which it is issued.
//
// A timed run first overwrites a buffer twice the size of L2, so that no input is cached. A
// spinning kernel then holds the GPU while the host queues the work between two events. The time
// between the events is thus the GPU's alone, without the host's launch overhead. The launch canary
// skips both preparations.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include <cuda_runtime_api.h>

#include "kernels/kernel.h"

namespace perfsheriff::kernels::cuda {

// Throws Error::Kind::unavailable if there is no GPU, and Error::Kind::failed if it is broken.
void require_gpu();

void check(cudaError_t status, const char* call);

// Allocates GPU memory, filled with kPoisonByte.
std::shared_ptr<void> allocate(std::size_t bytes);

// Like cpu::Array, but in the GPU's memory.
template <class T>
class Array {
 public:
  explicit Array(int size) : size_(size), memory_(allocate(bytes())) {}

  template <class From>
  explicit Array(const std::vector<From>& values) : Array(static_cast<int>(values.size())) {
    std::vector<T> stored(values.size());
    if constexpr (std::is_same_v<From, T>) {
      stored = values;
    } else {
      std::transform(values.begin(), values.end(), stored.begin(),
                     [](float value) { return narrow<T>(value); });
    }
    check(cudaMemcpy(data(), stored.data(), bytes(), cudaMemcpyHostToDevice), "cudaMemcpy");
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  int size() const { return size_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }

  std::vector<float> widened() const {
    std::vector<T> stored(static_cast<std::size_t>(size_));
    check(cudaMemcpy(stored.data(), data(), bytes(), cudaMemcpyDeviceToHost), "cudaMemcpy");
    std::vector<float> values(stored.size());
    std::transform(stored.begin(), stored.end(), values.begin(),
                   [](T value) { return widen(value); });
    return values;
  }

 private:
  int size_;
  std::shared_ptr<void> memory_;
};

// Returns a function that times one run of `work` with a cold L2, as described above.
std::function<Seconds()> cold_timer(std::function<void()> work);

template <class T>
Kernel timed(const Array<T>& out, std::function<void()> work) {
  return {cold_timer(std::move(work)), [out] { return out.widened(); }};
}

}  // namespace perfsheriff::kernels::cuda
