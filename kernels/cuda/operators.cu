// The CUDA implementation of the Device that gpu/operators.h is written for.

#include <bit>

#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/operators.h"
#include "kernels/cuda/runtime.h"
#include "kernels/gpu/operators.h"

namespace perfsheriff::kernels::cuda {
namespace {

constexpr int kThreadsInBlock = 256;
// This allows a thread 64 registers. Without it the compiler saves some, by having fewer loads in
// flight.
constexpr int kResidentBlocks = 4;

template <class Thread>
__global__ void __launch_bounds__(kThreadsInBlock, kResidentBlocks)
    run_threads(int count, const Thread thread) {
  const int i = static_cast<int>(blockIdx.x * kThreadsInBlock + threadIdx.x);
  if (i < count) thread(i);
}

template <class Program>
__global__ void __launch_bounds__(Program::kThreads, Program::kResidentBlocks)
    run_blocks(const Program program) {
  __shared__ typename Program::Shared shared;
  typename Program::Registers registers;
  program(static_cast<int>(blockIdx.x), shared, [&](auto phase) {
    phase(threadIdx.x, registers);
    __syncthreads();
  });
}

struct Device {
  template <class T>
  using Array = cuda::Array<T>;

  template <class T>
  static Kernel timed(const Array<T>& out, std::function<void()> work) {
    return cuda::timed(out, std::move(work));
  }

  template <class Thread>
  static void for_each(int count, const Thread& thread) {
    run_threads<<<divide_up(count, kThreadsInBlock), kThreadsInBlock>>>(count, thread);
    check(cudaGetLastError(), "launch");
  }

  template <class Program>
  static void for_each_block(const Program& program) {
    run_blocks<<<program.blocks(), Program::kThreads>>>(program);
    check(cudaGetLastError(), "launch");
  }

  // This depends on the architecture that the code was compiled for, which may be older than the
  // GPU.
  static bool has_wide_atomics() {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, run_threads<gpu::FindStarts>),
          "cudaFuncGetAttributes");
    return attributes.ptxVersion >= 90;
  }

  static void zero(const Array<float>& array) {
    check(cudaMemsetAsync(array.data(), 0, array.bytes()), "cudaMemsetAsync");
  }

  static std::function<void()> sorter(const Array<int>& keys, const Array<int>& values,
                                      const Array<int>& sorted_keys,
                                      const Array<int>& sorted_values, int limit) {
    // Only the bits that a key can have are sorted on, which saves passes.
    const auto bits = static_cast<int>(std::bit_width(static_cast<unsigned>(limit)));
    const auto sort = [=](void* workspace, std::size_t bytes) {
      check(cub::DeviceRadixSort::SortPairs(workspace, bytes, keys.data(), sorted_keys.data(),
                                            values.data(), sorted_values.data(), keys.size(), 0,
                                            bits),
            "cub::DeviceRadixSort::SortPairs");
      return bytes;
    };
    // With no workspace, CUB only says how much it needs.
    const std::size_t bytes = sort(nullptr, 0);
    const std::shared_ptr<void> workspace = allocate(bytes);
    return [=] { sort(workspace.get(), bytes); };
  }
};

using Ours = gpu::Operators<Device>;

}  // namespace

Kernel upsample_forward(UpsampleShape shape, Precision precision) {
  require_gpu();
  return Ours::upsample_forward(shape, precision);
}

Kernel upsample_backward(UpsampleShape shape, Precision precision, Summation summation) {
  require_gpu();
  return Ours::upsample_backward(shape, precision, summation);
}

Kernel scatter_add(ScatterShape shape, Precision precision, Summation summation) {
  require_gpu();
  return Ours::scatter_add(shape, precision, summation);
}

Kernel conv_backward_data(ConvShape shape) {
  require_gpu();
  return Ours::conv_backward_data(shape);
}

Kernel gemm(GemmShape shape) {
  require_gpu();
  return Ours::gemm(shape);
}

Kernel fill(int size) {
  require_gpu();
  return Ours::fill(size);
}

}  // namespace perfsheriff::kernels::cuda
