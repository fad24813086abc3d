#include <string>

#include "kernels/cuda/operators.h"
#include "kernels/cuda/runtime.h"
#include "kernels/inputs.h"

namespace perfsheriff::kernels::cuda {
namespace {

// 0.2 to 0.4 ms, in which the host can queue dozens of launches.
constexpr long long kHoldCycles = 400'000;

__global__ void hold() {
  const long long start = clock64();
  while (clock64() - start < kHoldCycles) {
  }
}

__global__ void count_launch(float* launches) { atomicAdd(launches, 1.0F); }

// A deleter cannot report an error. If the error persists, the next checked call reports it.
void release_event(cudaEvent_t event) { cudaEventDestroy(event); }
void release_memory(void* memory) { cudaFree(memory); }

class Stopwatch {
 public:
  Seconds time(const std::function<void()>& work) const {
    check(cudaEventRecord(start_.get()), "cudaEventRecord");
    work();
    check(cudaEventRecord(stop_.get()), "cudaEventRecord");
    // A fault inside a kernel surfaces here.
    check(cudaEventSynchronize(stop_.get()), "cudaEventSynchronize");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "cudaEventElapsedTime");
    return std::chrono::duration<double, std::milli>(milliseconds);
  }

 private:
  using Event = std::shared_ptr<std::remove_pointer_t<cudaEvent_t>>;

  static Event make_event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "cudaEventCreate");
    return {event, release_event};
  }

  Event start_ = make_event();
  Event stop_ = make_event();
};

std::size_t l2_bytes() {
  int bytes = 0;
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, 0), "cudaDeviceGetAttribute");
  return static_cast<std::size_t>(bytes);
}

}  // namespace

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // Clear the error, or the runtime would report it again at the next benchmark's first launch.
  cudaGetLastError();
  throw Error(Error::Kind::failed, std::string(call) + ": " + cudaGetErrorString(status));
}

void require_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaErrorNoDevice && status != cudaErrorInsufficientDriver &&
      status != cudaErrorStubLibrary) {
    return check(status, "cudaGetDeviceCount");
  }
  // The runtime reports a missing driver as an old one, but gives its version as 0.
  int version = 0;
  const bool has_driver = cudaDriverGetVersion(&version) == cudaSuccess && version > 0;
  const std::string cause = has_driver ? cudaGetErrorString(status) : "there is no NVIDIA driver";
  throw Error(Error::Kind::unavailable, "no usable GPU: " + cause);
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  void* memory = nullptr;
  // A library may ask for an empty workspace, but CUB treats a null pointer as a size query.
  check(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)), "cudaMalloc");
  std::shared_ptr<void> owner(memory, release_memory);
  check(cudaMemset(memory, kPoisonByte, bytes), "cudaMemset");
  return owner;
}

std::function<Seconds()> cold_timer(std::function<void()> work) {
  // Twice its size, since L2 does not always evict its oldest line.
  const std::size_t flush_bytes = 2 * l2_bytes();
  const std::shared_ptr<void> flush = allocate(flush_bytes);
  const Stopwatch stopwatch;
  return [=] {
    check(cudaMemsetAsync(flush.get(), 0, flush_bytes), "cudaMemsetAsync");
    hold<<<1, 1>>>();
    check(cudaGetLastError(), "launch");
    return stopwatch.time(work);
  };
}

Kernel copy(int size) {
  require_gpu();
  const Array<float> in(first_operand(size));
  const Array<float> out(size);
  return timed(out, [=] {
    check(cudaMemcpyAsync(out.data(), in.data(), in.bytes(), cudaMemcpyDeviceToDevice),
          "cudaMemcpyAsync");
  });
}

Kernel launch_canary(int launches) {
  require_gpu();
  const Array<float> count(std::vector<float>{0});
  const Stopwatch stopwatch;
  const auto work = [=] {
    for (int i = 0; i < launches; ++i) {
      count_launch<<<1, 1>>>(count.data());
      check(cudaGetLastError(), "launch");
    }
  };
  return {[=] { return stopwatch.time(work); }, [=] { return count.widened(); }};
}

}  // namespace perfsheriff::kernels::cuda
