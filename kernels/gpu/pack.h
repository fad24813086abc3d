// Neighbouring values that a GPU thread moves with one instruction. With 16 bytes in each, a thread
// pays for its index arithmetic once for 4 floats or 8 halves, and keeps more bytes in flight.
#pragma once

#include "kernels/common/arithmetic.h"

namespace perfsheriff::kernels::gpu {

template <class T, int N>
struct alignas(N * sizeof(T)) Pack {
  using Value = T;
  static constexpr int kSize = N;

  T values[N];
};

template <class T>
using WidePack = Pack<T, 16 / sizeof(T)>;

// A weighted sum of packs of the type P, in float.
template <class P>
struct Sum {
  float values[P::kSize] = {};

  PERFSHERIFF_HOST_DEVICE void add(const P pack, float weight) {
    PERFSHERIFF_UNROLL
    for (int i = 0; i < P::kSize; ++i) values[i] += weight * widen(pack.values[i]);
  }

  PERFSHERIFF_HOST_DEVICE P rounded() const {
    P pack;
    PERFSHERIFF_UNROLL
    for (int i = 0; i < P::kSize; ++i) pack.values[i] = narrow<typename P::Value>(values[i]);
    return pack;
  }
};

PERFSHERIFF_HOST_DEVICE inline void add_to(Pack<float, 1>* sum, Pack<float, 1> term) {
  atomic_add(sum->values, term.values[0]);
}

// One instruction from compute capability 9.0 and CUDA 12.1 on.
PERFSHERIFF_HOST_DEVICE inline void add_to(WidePack<float>* sum, WidePack<float> term) {
  const float* values = term.values;
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  atomicAdd(reinterpret_cast<float4*>(sum), float4{values[0], values[1], values[2], values[3]});
#else
  for (int i = 0; i < 4; ++i) atomic_add(sum->values + i, values[i]);
#endif
}

// Float sums for an array of `count` packs, to which threads add atomically.
//
// The sums of 8 halves take two parts of 16 bytes. All first parts lie before all second parts, so
// that each atomic instruction of a warp covers contiguous memory. A pack of floats has one part,
// so its sums are an ordinary array.
template <class P>
struct AtomicSums {
  using Part = Pack<float, smaller(P::kSize, 4)>;
  static constexpr int kParts = P::kSize / Part::kSize;

  Part* parts;
  int count;

  PERFSHERIFF_HOST_DEVICE void add(int at, const P pack, float weight) const {
    PERFSHERIFF_UNROLL
    for (int part = 0; part < kParts; ++part) {
      Part term;
      for (int i = 0; i < Part::kSize; ++i) {
        term.values[i] = weight * widen(pack.values[part * Part::kSize + i]);
      }
      add_to(parts + (part * count + at), term);
    }
  }

  PERFSHERIFF_HOST_DEVICE Sum<P> read(int at) const {
    Sum<P> sum;
    PERFSHERIFF_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const Part stored = parts[part * count + at];
      for (int i = 0; i < Part::kSize; ++i) sum.values[part * Part::kSize + i] = stored.values[i];
    }
    return sum;
  }
};

}  // namespace perfsheriff::kernels::gpu
