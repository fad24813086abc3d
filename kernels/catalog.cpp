#include "kernels/catalog.h"

#include <utility>

#include "kernels/cpu/canaries.h"
#include "kernels/cpu/operators.h"
#include "kernels/cpu/runtime.h"
#include "kernels/cuda/operators.h"
#include "kernels/onednn/operators.h"

namespace perfsheriff::kernels {
namespace {

constexpr int kFloatsInMiB = 1 << 18;

// The GPU's problems are larger, so that they keep the whole GPU busy.
constexpr UpsampleShape kCpuUpsample{{1, 80, 120, 64}, 160, 240};
constexpr UpsampleShape kGpuUpsample{{16, 80, 120, 64}, 160, 240};
constexpr ScatterShape kCpuScatter{32768, 4096, 64};
constexpr ScatterShape kGpuScatter{1048576, 131072, 64};
constexpr GemmShape kCpuGemms[] = {{256, 256, 256}, {1024, 1024, 1024}};
constexpr GemmShape kGpuGemm{4096, 4096, 4096};
// The two shapes on which an upgrade of oneDNN once slowed PyTorch.
constexpr ConvShape kConvs[] = {{{16, 4, 4, 1024}, 2048, 4, 2, 1},
                                {{16, 8, 8, 512}, 1024, 4, 2, 1}};

std::string dimensions(std::initializer_list<int> sizes) {
  std::string text;
  for (const int size : sizes) text.append(text.empty() ? "" : "x").append(std::to_string(size));
  return text;
}

std::string dimensions(const Images& images) {
  return dimensions({images.count, images.height, images.width, images.channels});
}

double bytes_of(Precision precision) { return precision == Precision::f16 ? 2 : 4; }

// Collects the benchmarks that the options select, and names each variant of an operator.
class BenchmarkList {
 public:
  explicit BenchmarkList(const Options& options) : options_(options) {}

  bool wants(Suite suite) const { return options_.suite.value_or(suite) == suite; }
  void add(Benchmark benchmark) { benchmarks_.push_back(std::move(benchmark)); }
  std::vector<Benchmark> take() { return std::move(benchmarks_); }

  template <class Forward, class Backward>
  void upsample(const std::string& implementation, UpsampleShape shape, Forward forward,
                Backward backward) {
    const std::string rest = "/" + implementation + "/" + dimensions(shape.in);
    for (const Precision precision : {Precision::f32, Precision::f16}) {
      const Work work{bytes_of(precision) * (shape.in.size() + shape.out().size()),
                      8.0 * shape.out().size()};
      add("upsample_forward" + rest, precision, "", work,
          [=] { return forward(shape, precision); });
      summations("upsample_backward" + rest, precision, "/deterministic", work,
                 [=](Summation summation) { return backward(shape, precision, summation); });
    }
  }

  template <class Make>
  void scatter(const std::string& implementation, ScatterShape shape, Make make) {
    for (const Precision precision : {Precision::f32, Precision::f16}) {
      const double values = bytes_of(precision) * (shape.in_size() + shape.out_size());
      summations("scatter_add/" + implementation + "/" + dimensions({shape.in_rows, shape.width}),
                 precision, "/sorted", {values + 4.0 * shape.in_rows, 1.0 * shape.in_size()},
                 [=](Summation summation) { return make(shape, precision, summation); });
    }
  }

  template <class Make>
  void conv(const std::string& implementation, Make make) {
    for (const ConvShape& shape : kConvs) {
      const Work work{4.0 * (shape.in.size() + shape.out().size() + shape.weights()),
                      2.0 * shape.out().pixels() * shape.weights()};
      add("conv_backward_data/" + implementation + "/" + dimensions(shape.in), Precision::f32, "",
          work, [=] { return make(shape); });
    }
  }

  template <class Make>
  void gemm(const std::string& implementation, GemmShape shape, Make make) {
    const auto [m, n, k] = shape;
    add("gemm/" + implementation + "/" + dimensions({m, n, k}), Precision::f32, "",
        {4.0 * (m * k + k * n + m * n), 2.0 * m * n * k}, [=] { return make(shape); });
  }

  template <class Make>
  void fill(const std::string& name, int mebibytes, Make make) {
    const int size = mebibytes * kFloatsInMiB;
    add(name + "/" + std::to_string(mebibytes) + "MiB", Precision::f32, "",
        {4.0 * size, 1.0 * size}, [=] { return make(size); });
  }

  template <class Make>
  void copy(const std::string& name, int mebibytes, Make make) {
    const int size = mebibytes * kFloatsInMiB;
    add(name + "/" + std::to_string(mebibytes) + "MiB", Precision::f32, "", {.bytes = 8.0 * size},
        [=] { return make(size); });
  }

 private:
  void add(std::string name, Precision precision, const char* variant, Work work,
           std::function<Kernel()> make) {
    if (options_.precision.value_or(precision) != precision) return;
    if (!options_.precision) name += precision == Precision::f16 ? "/f16" : "/f32";
    if (!options_.summation) name += variant;
    add({std::move(name), work, std::move(make)});
  }

  void summations(const std::string& name, Precision precision, const char* deterministic,
                  Work work, const std::function<Kernel(Summation)>& make) {
    for (const Summation summation : {Summation::atomic, Summation::deterministic}) {
      if (options_.summation.value_or(summation) != summation) continue;
      add(name, precision, summation == Summation::atomic ? "/atomic" : deterministic, work,
          [=] { return make(summation); });
    }
  }

  Options options_;
  std::vector<Benchmark> benchmarks_;
};

void list_canaries(BenchmarkList& list, const cpu::Simd& simd) {
  constexpr int kSteps = 1 << 16;  // A tenth of a millisecond, so that most runs see no interrupt.
  constexpr int kBlocks = 128;     // 128 MiB: larger than the caches, but quick to set up.
  constexpr int kLines = 1 << 21;  // Also 128 MiB.
  constexpr int kLoads = 1 << 12;
  constexpr int kLaunches = 256;
  constexpr double kFloats = 1.0 * kBlocks * cpu::kFloatsInBlock;
  list.add({"canary/compute",
            {.operations = 2.0 * kSteps * simd.chains * omp_get_max_threads()},
            [=] { return cpu::compute_canary(simd, kSteps); }});
  list.add({"canary/memory_bandwidth", {.bytes = 4 * kFloats, .operations = kFloats}, [=] {
              return cpu::bandwidth_canary(simd, kBlocks);
            }});
  list.add({"canary/memory_latency",
            {.operations = 1},
            [] { return cpu::latency_canary(kLines, kLoads); },
            kLoads});
  list.add({"canary/gpu_launch",
            {.operations = 1},
            [] { return cuda::launch_canary(kLaunches); },
            kLaunches});
}

void list_cpu(BenchmarkList& list, const cpu::Simd& simd) {
  const auto ours = [&](auto make) { return std::bind_front(make, std::cref(simd)); };
  list.upsample("cpu", kCpuUpsample, ours(cpu::upsample_forward), ours(cpu::upsample_backward));
  list.scatter("cpu", kCpuScatter, ours(cpu::scatter_add));
  list.conv("cpu", ours(cpu::conv_backward_data));
  list.conv("onednn", onednn::conv_backward_data);
  for (const GemmShape& shape : kCpuGemms) {
    list.gemm("cpu", shape, ours(cpu::gemm));
    list.gemm("onednn", shape, onednn::gemm);
  }
  const auto fills = [&](const std::string& name, int mebibytes, cpu::Memory memory) {
    list.fill(name + "/cpu", mebibytes, [=](int size) { return cpu::fill(simd, size, memory); });
    list.fill(name + "/memset", mebibytes,
              [=](int size) { return cpu::fill_by_memset(size, memory); });
  };
  fills("fill_fresh", 4, cpu::Memory::fresh);
  fills("fill_reused", 4, cpu::Memory::reused);
  fills("fill_reused", 256, cpu::Memory::reused);
}

void list_gpu(BenchmarkList& list) {
  list.upsample("cuda", kGpuUpsample, cuda::upsample_forward, cuda::upsample_backward);
  list.scatter("cuda", kGpuScatter, cuda::scatter_add);
  list.conv("cuda", cuda::conv_backward_data);
  list.conv("cudnn", cuda::conv_backward_data_by_cudnn);
  list.gemm("cuda", kGpuGemm, cuda::gemm);
  list.gemm("cublas", kGpuGemm, cuda::gemm_by_cublas);
  list.fill("fill_reused/cuda", 256, cuda::fill);
  list.copy("copy/cuda", 256, cuda::copy);
}

}  // namespace

std::vector<Benchmark> catalog(const Options& options) {
  BenchmarkList list(options);
  if (list.wants(Suite::canary)) list_canaries(list, *options.simd);
  if (list.wants(Suite::cpu)) list_cpu(list, *options.simd);
  if (list.wants(Suite::gpu)) list_gpu(list);
  return list.take();
}

}  // namespace perfsheriff::kernels
