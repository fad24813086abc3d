// The kernels for a CUDA GPU. Each throws Error::Kind::unavailable, with the reason, where there is
// no GPU or the build lacks what it needs.
#pragma once

#include "kernels/common/shapes.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels::cuda {

Kernel upsample_forward(UpsampleShape shape, Precision precision);
Kernel upsample_backward(UpsampleShape shape, Precision precision, Summation summation);
Kernel scatter_add(ScatterShape shape, Precision precision, Summation summation);
Kernel conv_backward_data(ConvShape shape);
Kernel gemm(GemmShape shape);
Kernel fill(int size);

// These two compute in full float precision, not TF32, and use deterministic algorithms.
Kernel conv_backward_data_by_cudnn(ConvShape shape);
Kernel gemm_by_cublas(GemmShape shape);

// The driver's copy within the GPU's memory: the baseline for the memory-bound kernels.
Kernel copy(int size);

// Launches kernels of one thread, back to back. The output is how many have run so far.
Kernel launch_canary(int launches);

}  // namespace perfsheriff::kernels::cuda
