// Threads, memory and timing for the CPU kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "kernels/inputs.h"
#include "kernels/kernel.h"

// The OpenMP functions that we call. <omp.h> is specific to one compiler: clang-tidy
// cannot read g++'s, and Debian can install Clang's only by removing every other version of it.
extern "C" {
void omp_set_num_threads(int threads) noexcept;
int omp_get_max_threads() noexcept;
int omp_get_num_threads() noexcept;
int omp_get_thread_num() noexcept;
}

namespace perfsheriff::kernels::cpu {

enum class Pages {
  // Huge pages, if the system grants them. Cache conflicts then no longer depend on which pages a
  // process happened to get, which is a main source of noise between runs.
  huge,
  ordinary,  // The pages that malloc would get.
};

// Maps memory that has not been touched yet.
std::shared_ptr<void> map_pages(std::size_t bytes, Pages pages);

// Copies share the elements, so a kernel's lambdas can hold their arrays by value.
template <class T>
class Array {
 public:
  explicit Array(int size) : size_(size), memory_(map_pages(bytes(), Pages::huge)) {
    std::memset(memory_.get(), kPoisonByte, bytes());
  }

  template <class From>
  explicit Array(const std::vector<From>& values) : Array(static_cast<int>(values.size())) {
    if constexpr (std::is_same_v<From, T>) {
      std::copy(values.begin(), values.end(), data());
    } else {
      std::transform(values.begin(), values.end(), data(), narrow<T>);
    }
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  int size() const { return size_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }

  std::vector<float> widened() const {
    std::vector<float> values(static_cast<std::size_t>(size_));
    std::transform(data(), data() + size_, values.begin(), [](T value) { return widen(value); });
    return values;
  }

 private:
  int size_;
  std::shared_ptr<void> memory_;
};

template <class Work>
Seconds time_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

// Makes a kernel that times `work`, and whose output is `out`.
template <class T, class Work>
Kernel timed(const Array<T>& out, const Work& work) {
  return {[work] { return time_of(work); }, [out] { return out.widened(); }};
}

}  // namespace perfsheriff::kernels::cpu
