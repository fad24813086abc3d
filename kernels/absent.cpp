// Stubs for the optional libraries that this build lacks. Each makes its benchmark skip.

#include <string>

#include "kernels/cuda/operators.h"
#include "kernels/onednn/operators.h"

namespace perfsheriff::kernels {
namespace {

[[maybe_unused]] [[noreturn]] void lacks(const std::string& library) {
  throw Error(Error::Kind::unavailable, "built without " + library);
}

}  // namespace

#ifndef PERFSHERIFF_HAS_ONEDNN
Kernel onednn::gemm(GemmShape) { lacks("oneDNN"); }
Kernel onednn::conv_backward_data(ConvShape) { lacks("oneDNN"); }
#endif

#ifndef PERFSHERIFF_HAS_CUDA
Kernel cuda::upsample_forward(UpsampleShape, Precision) { lacks("CUDA"); }
Kernel cuda::upsample_backward(UpsampleShape, Precision, Summation) { lacks("CUDA"); }
Kernel cuda::scatter_add(ScatterShape, Precision, Summation) { lacks("CUDA"); }
Kernel cuda::conv_backward_data(ConvShape) { lacks("CUDA"); }
Kernel cuda::gemm(GemmShape) { lacks("CUDA"); }
Kernel cuda::fill(int) { lacks("CUDA"); }
Kernel cuda::copy(int) { lacks("CUDA"); }
Kernel cuda::launch_canary(int) { lacks("CUDA"); }
#endif

#ifndef PERFSHERIFF_HAS_CUBLAS
Kernel cuda::gemm_by_cublas(GemmShape) { lacks("cuBLAS"); }
#endif

#ifndef PERFSHERIFF_HAS_CUDNN
Kernel cuda::conv_backward_data_by_cudnn(ConvShape) { lacks("cuDNN"); }
#endif

}  // namespace perfsheriff::kernels
