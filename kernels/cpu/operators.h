// Our own operator kernels for the CPU. Each uses the number of threads that OpenMP is set to when
// the kernel is made. Except for the atomic ones, their results are bit-identical on any number of
// threads.
#pragma once

#include "kernels/common/shapes.h"
#include "kernels/cpu/simd.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels::cpu {

Kernel upsample_forward(const Simd& simd, UpsampleShape shape, Precision precision);
Kernel upsample_backward(const Simd& simd, UpsampleShape shape, Precision precision,
                         Summation summation);
Kernel scatter_add(const Simd& simd, ScatterShape shape, Precision precision, Summation summation);
Kernel conv_backward_data(const Simd& simd, ConvShape shape);
Kernel gemm(const Simd& simd, GemmShape shape);

enum class Memory {
  fresh,   // Newly mapped for each run, so each page faults.
  reused,  // Already touched, as memory from a caching allocator is.
};

Kernel fill(const Simd& simd, int size, Memory memory);
Kernel fill_by_memset(int size, Memory memory);

}  // namespace perfsheriff::kernels::cpu
