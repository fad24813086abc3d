// Stubs for the optional libraries that this build lacks. Each makes its benchmark skip.

#include <string>

#include "kernels/cuda/operators.h"
#include "kernels/onednn/operators.h"

namespace perfsheriff::kernels {
namespace {

[[maybe_unused]] [[noreturn]] void throw_unavailable(const std::string& library) {
  throw Error(Error::Kind::unavailable, "built without " + library);
}

}  // namespace

#ifndef PERFSHERIFF_HAS_ONEDNN
Kernel onednn::gemm(GemmShape) { throw_unavailable("oneDNN"); }
Kernel onednn::conv_backward_data(ConvShape) { throw_unavailable("oneDNN"); }
#endif

#ifndef PERFSHERIFF_HAS_CUDA
Kernel cuda::upsample_forward(UpsampleShape, Precision) { throw_unavailable("CUDA"); }
Kernel cuda::upsample_backward(UpsampleShape, Precision, Summation) { throw_unavailable("CUDA"); }
Kernel cuda::scatter_add(ScatterShape, Precision, Summation) { throw_unavailable("CUDA"); }
Kernel cuda::conv_backward_data(ConvShape) { throw_unavailable("CUDA"); }
Kernel cuda::gemm(GemmShape) { throw_unavailable("CUDA"); }
Kernel cuda::fill(int) { throw_unavailable("CUDA"); }
Kernel cuda::copy(int) { throw_unavailable("CUDA"); }
Kernel cuda::launch_canary(int) { throw_unavailable("CUDA"); }
#endif

#ifndef PERFSHERIFF_HAS_CUBLAS
Kernel cuda::gemm_by_cublas(GemmShape) { throw_unavailable("cuBLAS"); }
#endif

#ifndef PERFSHERIFF_HAS_CUDNN
Kernel cuda::conv_backward_data_by_cudnn(ConvShape) { throw_unavailable("cuDNN"); }
#endif

}  // namespace perfsheriff::kernels
