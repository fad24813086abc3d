#include <string>

#include <cublas_v2.h>

#include "kernels/cuda/operators.h"
#include "kernels/cuda/runtime.h"
#include "kernels/inputs.h"

namespace perfsheriff::kernels::cuda {
namespace {

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(Error::Kind::failed, std::string(call) + ": " + cublasGetStatusString(status));
}

}  // namespace

Kernel gemm_by_cublas(GemmShape shape) {
  require_gpu();
  const Array<float> a(first_operand(shape.m * shape.k));
  const Array<float> b(second_operand(shape.k * shape.n));
  const Array<float> c(shape.m * shape.n);
  cublasHandle_t created = nullptr;
  check(cublasCreate(&created), "cublasCreate");
  const std::shared_ptr<cublasContext> handle(created, cublasDestroy);
  return timed(c, [=] {
    const float one = 1;
    const float zero = 0;
    // cuBLAS is column-major, so it sees the transposes: cᵀ = bᵀ × aᵀ.
    check(cublasSgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, shape.n, shape.m, shape.k, &one,
                      b.data(), shape.n, a.data(), shape.k, &zero, c.data(), shape.n),
          "cublasSgemm");
  });
}

}  // namespace perfsheriff::kernels::cuda
