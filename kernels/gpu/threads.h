// The bodies of the GPU kernels whose threads are independent. Each is called once for every index
// below some count, in no particular order.
#pragma once

#include "kernels/common/half.h"

namespace perfsheriff::kernels::gpu {

// One thread for each element of `out`, which sums its terms (common/terms.h) of `in`.
template <class T, class Terms>
struct Gather {
  Terms terms;
  int width;
  const T* in;
  T* out;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    const int column = i % width;
    float sum = 0;
    terms(i / width,
          [&](int row, float weight) { sum += weight * widen(in[row * width + column]); });
    out[i] = narrow<T>(sum);
  }
};

// One thread for each element of `in`, which adds it to its terms' elements of `sums`.
template <class T, class Terms>
struct Scatter {
  Terms terms;
  int width;
  const T* in;
  float* sums;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const {
    const int column = i % width;
    const float value = widen(in[i]);
    terms(i / width,
          [&](int row, float weight) { atomic_add(sums + row * width + column, weight * value); });
  }
};

struct NarrowToHalf {
  const float* in;
  Half* out;

  PERFSHERIFF_HOST_DEVICE void operator()(int i) const { out[i] = narrow<Half>(in[i]); }
};

// One thread for each group of four floats, which it writes with one 16-byte store.
struct Fill {
  static constexpr int kGroup = 4;

  float* out;
  int size;
  float value;

  PERFSHERIFF_HOST_DEVICE void operator()(int group) const {
    struct alignas(16) Group {
      float values[kGroup];
    };
    if ((group + 1) * kGroup <= size) {
      reinterpret_cast<Group*>(out)[group] = {{value, value, value, value}};
    } else {
      for (int i = group * kGroup; i < size; ++i) out[i] = value;
    }
  }
};

}  // namespace perfsheriff::kernels::gpu
