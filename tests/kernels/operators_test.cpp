#include "kernels/cpu/operators.h"

#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/catalog.h"
#include "kernels/cpu/runtime.h"
#include "kernels/cuda/operators.h"
#include "kernels/gpu/operators.h"
#include "kernels/onednn/operators.h"
#include "tests/kernels/emulated_device.h"
#include "tests/kernels/reference.h"

namespace perfsheriff::kernels {
namespace {

// Half precision rounds each input and the result by up to 2^-11.
double tolerance(Precision precision) { return precision == Precision::f16 ? 2e-3 : 1e-5; }

constexpr Precision kPrecisions[] = {Precision::f32, Precision::f16};
constexpr Summation kSummations[] = {Summation::atomic, Summation::deterministic};

// Doubling, uneven ratios, shrinking, no change, single pixels; channels around each vector width.
// From the eighth on, the same geometries with channels that a GPU moves 16 bytes at a time.
constexpr UpsampleShape kUpsamples[] = {
    {{2, 4, 6, 64}, 8, 12}, {{3, 5, 7, 83}, 13, 11}, {{1, 11, 9, 3}, 4, 2},
    {{1, 3, 3, 17}, 3, 3},  {{2, 1, 1, 1}, 5, 3},    {{1, 2, 3, 5}, 37, 1},
    {{1, 1, 1, 1}, 1, 1},   {{3, 5, 7, 24}, 13, 11}, {{2, 11, 9, 8}, 3, 2},
    {{1, 3, 3, 12}, 3, 3},  {{2, 1, 1, 8}, 5, 3},    {{1, 2, 3, 40}, 37, 19}};
// Many collisions, rows that get nothing, and limits at and around a power of two.
constexpr ScatterShape kScatters[] = {{1001, 7, 83}, {13, 101, 5},  {300, 1, 1},   {1, 3, 16},
                                      {5003, 64, 3}, {700, 65, 64}, {13, 101, 24}, {1001, 7, 12}};
// Across the edge of a tile and of a block in each dimension. From the seventh on, n and k are
// multiples of four, so that a GPU moves 16 bytes at a time, in tiles of 64 rows and then of 128.
constexpr GemmShape kGemms[] = {{1, 1, 1},     {7, 5, 3},      {64, 128, 32}, {67, 131, 17},
                                {7, 259, 515}, {2, 1, 1030},   {1, 4, 4},     {63, 260, 52},
                                {65, 124, 12}, {128, 128, 16}, {259, 132, 36}};
// The benchmarks' geometry; a border that no patch reaches; gaps between patches; wide padding.
constexpr ConvShape kConvs[] = {{{2, 4, 4, 16}, 32, 4, 2, 1}, {{3, 8, 8, 8}, 16, 4, 2, 1},
                                {{3, 7, 9, 5}, 11, 4, 2, 1},  {{1, 5, 4, 19}, 3, 3, 1, 0},
                                {{2, 9, 7, 3}, 2, 2, 3, 0},   {{1, 3, 2, 1}, 1, 3, 1, 2}};

struct Implementation {
  std::string name;
  std::function<Kernel(GemmShape)> gemm;
  std::function<Kernel(ConvShape)> conv_backward_data;
  std::function<Kernel(UpsampleShape, Precision)> upsample_forward;
  std::function<Kernel(UpsampleShape, Precision, Summation)> upsample_backward;
  std::function<Kernel(ScatterShape, Precision, Summation)> scatter_add;
  std::function<Kernel(int)> fill;

  friend void PrintTo(const Implementation& each, std::ostream* out) { *out << each.name; }
};

std::vector<Implementation> ours() {
  using Emulated = gpu::Operators<EmulatedDevice>;
  std::vector<Implementation> all{
      {"Cuda", cuda::gemm, cuda::conv_backward_data, cuda::upsample_forward,
       cuda::upsample_backward, cuda::scatter_add, cuda::fill},
      {"Emulated", Emulated::gemm, Emulated::conv_backward_data, Emulated::upsample_forward,
       Emulated::upsample_backward, Emulated::scatter_add, Emulated::fill}};
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    const auto with = [=](auto make) { return [=](auto... all) { return make(*simd, all...); }; };
    all.push_back({simd->name, with(cpu::gemm), with(cpu::conv_backward_data),
                   with(cpu::upsample_forward), with(cpu::upsample_backward),
                   with(cpu::scatter_add),
                   [=](int size) { return cpu::fill(*simd, size, cpu::Memory::reused); }});
  }
  return all;
}

std::vector<Implementation> libraries() {
  return {{"CudaLibraries", cuda::gemm_by_cublas, cuda::conv_backward_data_by_cudnn},
          {"OneDnn", onednn::gemm, onednn::conv_backward_data}};
}

bool same_bits(const std::vector<float>& a, const std::vector<float>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

// Nothing, and the test is skipped, where the machine or the build lacks what the kernel needs.
std::optional<Kernel> if_available(const std::function<Kernel()>& make) {
  try {
    return make();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::unavailable) throw;
    [&] { GTEST_SKIP() << error.what(); }();
    return std::nullopt;
  }
}

// A second run shows sums that were not cleared, and bits that depend on the order of threads.
void expect_right(const std::function<Kernel()>& make, const std::vector<double>& expected,
                  Precision precision = Precision::f32,
                  Summation summation = Summation::deterministic) {
  omp_set_num_threads(3);
  const std::optional<Kernel> kernel = if_available(make);
  if (!kernel) return;
  SCOPED_TRACE(testing::Message() << expected.size() << " elements"
                                  << (precision == Precision::f16 ? ", f16" : "")
                                  << (summation == Summation::atomic ? ", atomic" : ""));
  EXPECT_GT(kernel->run().count(), 0);
  const std::vector<float> first = kernel->output();
  kernel->run();
  const std::vector<float> second = kernel->output();
  EXPECT_LT(reference::error(first, expected), tolerance(precision));
  EXPECT_LT(reference::error(second, expected), tolerance(precision));
  EXPECT_TRUE(summation == Summation::atomic || same_bits(first, second));
}

class Products : public testing::TestWithParam<Implementation> {};
class Operators : public testing::TestWithParam<Implementation> {};
INSTANTIATE_TEST_SUITE_P(Ours, Products, testing::ValuesIn(ours()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Libraries, Products, testing::ValuesIn(libraries()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Ours, Operators, testing::ValuesIn(ours()),
                         testing::PrintToStringParamName());

TEST_P(Products, Gemm) {
  for (const GemmShape& shape : kGemms) {
    expect_right([&] { return GetParam().gemm(shape); }, reference::gemm(shape));
  }
}

TEST_P(Products, ConvBackwardData) {
  for (const ConvShape& shape : kConvs) {
    expect_right([&] { return GetParam().conv_backward_data(shape); },
                 reference::conv_backward_data(shape));
  }
}

TEST_P(Operators, UpsampleForward) {
  for (const UpsampleShape& shape : kUpsamples) {
    for (const Precision precision : kPrecisions) {
      expect_right([&] { return GetParam().upsample_forward(shape, precision); },
                   reference::upsample_forward(shape), precision);
    }
  }
}

TEST_P(Operators, UpsampleBackward) {
  for (const UpsampleShape& shape : kUpsamples) {
    const std::vector<double> expected = reference::upsample_backward(shape);
    for (const Precision precision : kPrecisions) {
      for (const Summation summation : kSummations) {
        expect_right([&] { return GetParam().upsample_backward(shape, precision, summation); },
                     expected, precision, summation);
      }
    }
  }
}

TEST_P(Operators, ScatterAdd) {
  for (const ScatterShape& shape : kScatters) {
    const std::vector<double> expected = reference::scatter_add(shape);
    for (const Precision precision : kPrecisions) {
      for (const Summation summation : kSummations) {
        expect_right([&] { return GetParam().scatter_add(shape, precision, summation); }, expected,
                     precision, summation);
      }
    }
  }
}

std::vector<double> filled(int size) {
  std::vector<double> values(static_cast<std::size_t>(size), kFillValue);
  return values;
}

TEST_P(Operators, Fill) {
  for (const int size : {1, 3, 16, 49, 1024, 100'003}) {
    expect_right([&] { return GetParam().fill(size); }, filled(size));
  }
}

TEST(CpuOperators, FreshMemoryAndMemsetAreFilled) {
  constexpr int kSize = 10'007;
  const cpu::Simd& simd = *cpu::usable_simd().back();
  expect_right([&] { return cpu::fill(simd, kSize, cpu::Memory::fresh); }, filled(kSize));
  expect_right([&] { return cpu::fill_by_memset(kSize, cpu::Memory::fresh); }, filled(kSize));
  expect_right([&] { return cpu::fill_by_memset(kSize, cpu::Memory::reused); }, filled(kSize));
}

TEST(CpuOperators, DeterministicOnesIgnoreTheNumberOfThreads) {
  const cpu::Simd& simd = *cpu::usable_simd().back();
  constexpr Summation kFixed = Summation::deterministic;
  const std::function<Kernel()> makers[] = {
      [&] { return cpu::gemm(simd, {31, 150, 600}); },
      [&] { return cpu::conv_backward_data(simd, kConvs[2]); },
      [&] { return cpu::upsample_backward(simd, kUpsamples[1], Precision::f32, kFixed); },
      [&] { return cpu::scatter_add(simd, kScatters[0], Precision::f32, kFixed); }};
  for (const auto& make : makers) {
    const auto output_on = [&](int threads) {
      omp_set_num_threads(threads);
      const Kernel kernel = make();
      kernel.run();
      return kernel.output();
    };
    EXPECT_TRUE(same_bits(output_on(1), output_on(5)));
  }
}

// Were the inputs too regular, any order would give the same bits and the checks above no proof.
TEST(EmulatedOperators, AtomicSumsDoDependOnTheOrderOfThreads) {
  const Kernel kernel =
      gpu::Operators<EmulatedDevice>::scatter_add(kScatters[0], Precision::f32, Summation::atomic);
  kernel.run();
  const std::vector<float> first = kernel.output();
  kernel.run();
  EXPECT_FALSE(same_bits(first, kernel.output()));
}

template <class... Kernels>
void expect_launched(const std::vector<Kernel>& kernels) {
  EmulatedDevice::launched.clear();
  for (const Kernel& kernel : kernels) kernel.run();
  EXPECT_EQ(EmulatedDevice::launched, std::set<std::type_index>({typeid(Kernels)...}));
}

// Otherwise the checks above could pass on the kernels for unaligned rows alone.
TEST(EmulatedOperators, AlignedRowsOfOddSizesTakeTheWideKernels) {
  using namespace gpu;
  using Emulated = gpu::Operators<EmulatedDevice>;
  using Floats = Pack<float, 4>;
  using Halves = Pack<Half, 8>;
  using enum Precision;
  using enum Summation;
  const UpsampleShape image = kUpsamples[7];
  expect_launched<UpsampleForward<Floats>, UpsampleForward<Halves>>(
      {Emulated::upsample_forward(image, f32), Emulated::upsample_forward(image, f16)});
  expect_launched<Gather<Halves, UpsampleGradientTerms>, Scatter<Floats, UpsampleTerms>>(
      {Emulated::upsample_backward(image, f16, deterministic),
       Emulated::upsample_backward(image, f32, atomic)});
  expect_launched<FindStarts, Gather<Floats, SortedIndexTerms>, Scatter<Halves, IndexTerms>,
                  RoundSums<Halves>>({Emulated::scatter_add(kScatters[6], f32, deterministic),
                                      Emulated::scatter_add(kScatters[6], f16, atomic)});
  expect_launched<TiledGemm<Floats, 64>, TiledGemm<Floats, 128>>(
      {Emulated::gemm(kGemms[7]), Emulated::gemm(kGemms[10])});
  expect_launched<Fill<Floats>, Fill<Pack<float, 1>>>({Emulated::fill(49)});
}

TEST(EmulatedOperators, AnOlderGpuAddsOneValueInEachThread) {
  EmulatedDevice::wide_atomics = false;
  const auto make = [] {
    return gpu::Operators<EmulatedDevice>::scatter_add(kScatters[6], Precision::f32,
                                                       Summation::atomic);
  };
  expect_right(make, reference::scatter_add(kScatters[6]), Precision::f32, Summation::atomic);
  expect_launched<gpu::Scatter<gpu::Pack<float, 1>, IndexTerms>>({make()});
  EmulatedDevice::wide_atomics = true;
}

// A reciprocal that is slightly off first shows next to the largest multiples.
TEST(Divisor, IsExactUpToTheLargestInt) {
  constexpr int kMost = std::numeric_limits<int>::max();
  std::vector<int> values{kMost};
  for (int value = 1; value < 2000; ++value) values.push_back(value);
  for (int bit = 11; bit < 31; ++bit) {
    values.insert(values.end(), {(1 << bit) - 1, 1 << bit, (1 << bit) + 1});
  }
  for (const int value : values) {
    const int multiple = kMost / value * value;
    for (const int number : {0, value - 1, value, multiple - 1, multiple, kMost}) {
      const auto [quotient, remainder] = Divisor(value).divide(number);
      ASSERT_EQ(quotient, number / value) << number << " / " << value;
      ASSERT_EQ(remainder, number % value) << number << " % " << value;
    }
  }
}

// The real sizes would take the references minutes, so the variants of a problem, and the
// libraries, are held against each other. Names are OPERATOR/IMPLEMENTATION/SIZE/....
void expect_variants_agree(Suite suite) {
  omp_set_num_threads(2);
  std::map<std::string, std::vector<Benchmark>> problems;
  for (const Benchmark& each : catalog({.suite = suite})) {
    const std::size_t by = each.name.find('/');
    const std::size_t size = each.name.find('/', by + 1);
    problems[each.name.substr(0, by) + each.name.substr(size, each.name.find('/', size + 1) - size)]
        .push_back(each);
  }
  for (const auto& [problem, variants] : problems) {
    // These would take seconds to compare, and have no arithmetic to go wrong.
    if (problem == "fill_reused/256MiB" || problem == "copy/256MiB") continue;
    std::vector<double> expected;
    for (const Benchmark& variant : variants) {
      const std::optional<Kernel> kernel = if_available(variant.make);
      if (!kernel) continue;
      kernel->run();
      const std::vector<float> output = kernel->output();
      if (expected.empty()) expected.assign(output.begin(), output.end());
      const bool half = variant.name.find("/f16") != std::string::npos;
      EXPECT_LT(reference::error(output, expected), half ? tolerance(Precision::f16) : 1e-4)
          << variant.name;
    }
  }
}

TEST(FullSize, CpuVariantsAgree) { expect_variants_agree(Suite::cpu); }
TEST(FullSize, CudaVariantsAgree) { expect_variants_agree(Suite::gpu); }

TEST(Copy, CudaCopiesEveryValue) {
  const std::vector<float> values = first_operand(1001);
  expect_right([] { return cuda::copy(1001); }, {values.begin(), values.end()});
}

TEST(LaunchCanary, CudaRunsEveryLaunch) {
  const std::optional<Kernel> kernel = if_available([] { return cuda::launch_canary(37); });
  if (!kernel) return;
  EXPECT_GT(kernel->run().count(), 0);
  kernel->run();
  EXPECT_THAT(kernel->output(), testing::ElementsAre(74));
}

}  // namespace
}  // namespace perfsheriff::kernels
