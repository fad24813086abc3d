// The CPU canaries. Each is bound by one hardware limit (arithmetic, memory bandwidth or memory
// latency) and depends on nothing else. So if its time changes, the machine has changed.
#pragma once

#include "kernels/cpu/simd.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels::cpu {

// Each thread does `steps` multiply-adds on each of simd.chains floats, all in registers. The
// output is how many each thread did.
Kernel compute_canary(const Simd& simd, int steps);

// The threads read `blocks` blocks between them. Block b holds the value b + 1, and the output is
// the sum of each.
inline constexpr int kFloatsInBlock = 1 << 18;
Kernel bandwidth_canary(const Simd& simd, int blocks);

// One thread makes `loads` dependent loads, along a cycle through all of `lines` cache lines (a
// power of two). The output is the line that it has reached.
Kernel latency_canary(int lines, int loads);

}  // namespace perfsheriff::kernels::cpu
