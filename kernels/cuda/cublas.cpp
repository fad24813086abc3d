// The gemm kernel that uses cuBLAS. The library is loaded on first use. If it were linked, every
// start would read 200 MB, which from a cold disk takes longer than all the canaries together.

#include <string>

#include <cublas_v2.h>
#include <dlfcn.h>

#include "kernels/cuda/operators.h"
#include "kernels/cuda/runtime.h"
#include "kernels/inputs.h"

namespace perfsheriff::kernels::cuda {
namespace {

// Tries the toolkit that this program was built with, and then the system's search path.
void* open_library() {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  for (const std::string& path : {PERFSHERIFF_CUBLAS_FOLDER "/" + name, name}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
  }
  throw Error(Error::Kind::unavailable, dlerror());
}

// The library is never closed, since it leaves exit handlers behind.
class Cublas {
  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(library_, name);
    if (symbol == nullptr) throw Error(Error::Kind::failed, std::string("cuBLAS lacks ") + name);
    return reinterpret_cast<Function*>(symbol);
  }

  void* library_ = open_library();

 public:
  void check(cublasStatus_t status, const char* call) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw Error(Error::Kind::failed, std::string(call) + ": " + describe(status));
  }

  decltype(&cublasCreate_v2) create = find<decltype(cublasCreate_v2)>("cublasCreate_v2");
  decltype(&cublasDestroy_v2) destroy = find<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  decltype(&cublasSgemm_v2) sgemm = find<decltype(cublasSgemm_v2)>("cublasSgemm_v2");
  decltype(&cublasGetStatusString) describe =
      find<decltype(cublasGetStatusString)>("cublasGetStatusString");
};

}  // namespace

Kernel gemm_by_cublas(GemmShape shape) {
  // Load it first, so that a machine with no GPU still checks the symbol names.
  const Cublas cublas;
  require_gpu();
  const Array<float> a(first_operand(shape.m * shape.k));
  const Array<float> b(second_operand(shape.k * shape.n));
  const Array<float> c(shape.m * shape.n);
  cublasHandle_t created = nullptr;
  cublas.check(cublas.create(&created), "cublasCreate");
  const std::shared_ptr<cublasContext> handle(created, cublas.destroy);
  return timed(c, [=] {
    const float one = 1;
    const float zero = 0;
    // cuBLAS is column-major, so it sees the transposes: cᵀ = bᵀ × aᵀ.
    cublas.check(cublas.sgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, shape.n, shape.m, shape.k,
                              &one, b.data(), shape.n, a.data(), shape.k, &zero, c.data(), shape.n),
                 "cublasSgemm");
  });
}

}  // namespace perfsheriff::kernels::cuda
