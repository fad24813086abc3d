// The inner loops, compiled once for each instruction set and chosen at run time, so that one
// program runs on every machine of a lab.
#pragma once

#include <vector>

#include "kernels/common/arithmetic.h"

namespace perfsheriff::kernels::cpu {

// The largest block of `b` that multiply_block takes. Packed, it fills half of a 1 MiB L2.
inline constexpr int kBlockDepth = 512;
inline constexpr int kBlockColumns = 256;
// A block whose width is a multiple of this wastes no lanes.
inline constexpr int kWidestTile = 64;

// c[m, n] = a[m, k] × b[k, n], within larger matrices.
struct GemmBlock {
  const float* a;
  const float* b;
  float* c;
  int m;
  int n;
  int k;
  int a_stride;
  int bc_stride;
  bool accumulate;  // Whether to add to `c`.
  float* scratch;   // Room for the largest block of `b`.
};

template <class T>
struct WeightedRow {
  const T* values;
  float weight;
};

// The loops for one instruction set.
struct Simd {
  const char* name;
  int chains;  // How many independent floats multiply_add works on.

  // Computes x = x × factor + 1 `steps` times in each chain. Returns the chains' total increase.
  float (*multiply_add)(int steps, float factor);
  float (*sum)(const float* values, int count);
  void (*fill)(float* values, int count, float value);
  // Like `fill`, but with non-temporal stores. `values` must be aligned to a cache line.
  void (*fill_streaming)(float* values, int count, float value);
  void (*multiply_block)(const GemmBlock& block);
  void (*sum_float_rows)(const WeightedRow<float>* rows, int count, int width, float* out);
  void (*sum_half_rows)(const WeightedRow<Half>* rows, int count, int width, Half* out);
  void (*narrow_to_half)(const float* values, int count, Half* out);
};

extern const Simd kScalar;    // One lane: the baseline.
extern const Simd kPortable;  // Four lanes of whatever the compiler's target has: SSE2, NEON.
extern const Simd kAvx2;
extern const Simd kAvx512;

// Fills with `rep stos` (x86 only). Unlike vector stores, that claims whole cache lines without
// reading them first. On Zen 5 it fills 4 MiB a fifth faster.
void fill_by_string_store(float* values, int count, float value);

// The instruction sets that this processor supports, fastest last.
std::vector<const Simd*> usable_simd();

}  // namespace perfsheriff::kernels::cpu
