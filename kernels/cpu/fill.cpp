#include <algorithm>

#include "kernels/cpu/array.h"
#include "kernels/cpu/openmp.h"
#include "kernels/cpu/operators.h"

namespace perfsheriff::kernels::cpu {
namespace {

// An array of this many floats (32 MiB) would not stay in the cache, so reading its lines before
// overwriting them would only double the traffic.
constexpr int kStreamingSize = 8 << 20;
constexpr int kFloatsInLine = 16;

// Gives each thread one range of whole cache lines.
template <class Write>
void write_in_parallel(float* values, int size, const Write& write) {
#pragma omp parallel
  {
    const int share = divide_up(size, omp_get_num_threads() * kFloatsInLine) * kFloatsInLine;
    const int first = share * omp_get_thread_num();
    if (first < size) write(values + first, std::min(share, size - first));
  }
}

template <class Write>
Kernel fill_by(int size, Memory memory, Write write) {
  if (memory == Memory::reused) {
    const Array<float> out(size);
    return timed(out, [=] { write_in_parallel(out.data(), size, write); });
  }
  const auto latest = std::make_shared<std::shared_ptr<void>>();
  const auto values = [latest] { return static_cast<float*>(latest->get()); };
  return {.run =
              [=] {
                *latest =
                    map_pages(static_cast<std::size_t>(size) * sizeof(float), Pages::ordinary);
                return time_of([&] { write_in_parallel(values(), size, write); });
              },
          .output = [=] { return std::vector<float>(values(), values() + size); }};
}

}  // namespace

Kernel fill(const Simd& simd, int size, Memory memory) {
  // The system has just zeroed a fresh page, which leaves it in the cache.
  const bool streaming = memory == Memory::reused && size >= kStreamingSize;
  const auto write = streaming ? simd.fill_streaming : simd.fill;
  return fill_by(size, memory, [=](float* values, int count) { write(values, count, kFillValue); });
}

Kernel fill_by_memset(int size, Memory memory) {
  return fill_by(size, memory, [](float* values, int count) {
    std::memset(values, kFillByte, static_cast<std::size_t>(count) * sizeof(float));
  });
}

}  // namespace perfsheriff::kernels::cpu
