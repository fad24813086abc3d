#include <cmath>
#include <limits>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/common/terms.h"
#include "kernels/cpu/canaries.h"
#include "kernels/cpu/runtime.h"
#include "kernels/harness.h"

namespace perfsheriff::kernels {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::vector<float> output_of(const Kernel& kernel) {
  kernel.run();
  return kernel.output();
}

TEST(Statistic, TheDecileIgnoresDisturbedRunsAndOneLuckyOne) {
  std::vector<Seconds> times(20, Seconds(9));
  times[3] = times[11] = times[17] = Seconds(2);
  times[8] = Seconds(1);
  EXPECT_EQ(summarize(times, Statistic::decile).count(), 2);
  EXPECT_DOUBLE_EQ(summarize(times, Statistic::mean).count(), 7.55);
  EXPECT_EQ(summarize({Seconds(5)}, Statistic::decile).count(), 5);
}

TEST(Half, KnownValues) {
  EXPECT_EQ(widen(Half{0x3c00}), 1);
  EXPECT_EQ(widen(Half{0xc100}), -2.5);
  EXPECT_EQ(widen(Half{0x7bff}), 65504);
  EXPECT_EQ(widen(Half{0x0001}), 0x1p-24);
  EXPECT_EQ(widen(Half{0xfc00}), -kInfinity);
  EXPECT_TRUE(std::isnan(widen(Half{0xffff})));
  EXPECT_TRUE(std::isnan(widen(narrow<Half>(std::nanf("")))));
  EXPECT_EQ(narrow<Half>(65519), Half{0x7bff});
  EXPECT_EQ(narrow<Half>(65520), Half{0x7c00});
  EXPECT_EQ(narrow<Half>(-1e9F), Half{0xfc00});
  EXPECT_EQ(narrow<Half>(-0.0F), Half{0x8000});
}

TEST(Half, EveryInstructionSetRoundsToNearestAndTiesToEven) {
  std::vector<float> values;
  std::vector<Half> expected;
  for (int bits = 0; bits < 0x7bff; ++bits) {
    const auto low = static_cast<Half>(bits);
    const auto high = static_cast<Half>(bits + 1);
    const float tie = (widen(low) + widen(high)) / 2;
    values.insert(values.end(),
                  {widen(low), std::nextafter(tie, 0.0F), tie, std::nextafter(tie, kInfinity)});
    expected.insert(expected.end(), {low, low, bits % 2 == 0 ? low : high, high});
  }
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    std::vector<Half> actual(values.size());
    simd->narrow_to_half(values.data(), static_cast<int>(values.size()), actual.data());
    EXPECT_TRUE(actual == expected) << simd->name;
  }
}

TEST(BilinearAxis, PutsCentresAtHalfIntegers) {
  // The values 0, 1, 2 at twice the resolution.
  std::vector<float> result;
  for (int out = 0; out < 6; ++out) {
    const Neighbours source = BilinearAxis{3, 6}.source(out);
    result.push_back(source.weight_of(1) + 2 * source.weight_of(2));
  }
  EXPECT_THAT(result, ElementsAre(0, 0.25, 0.75, 1.25, 1.75, 2));
}

TEST(BilinearAxis, FirstFromInvertsSourceAtEverySize) {
  for (int in_size = 1; in_size <= 40; ++in_size) {
    for (int out_size = 1; out_size <= 40; ++out_size) {
      const BilinearAxis axis{in_size, out_size};
      int out = 0;
      for (int in = -1; in <= in_size; ++in) {
        while (out < out_size && axis.source(out).low < in) ++out;
        ASSERT_EQ(axis.first_from(in), out) << in << " of " << in_size << " to " << out_size;
      }
    }
  }
}

TEST(Simd, FillsAndSumsStopAtTheirCount) {
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    for (const auto fill : {simd->fill, simd->fill_streaming}) {
      for (const int count : {0, 1, 15, 16, 17, 64, 131}) {
        const cpu::Array<float> values(count + 1);
        fill(values.data(), count, 2);
        EXPECT_EQ(simd->sum(values.data(), count), 2 * count) << simd->name;
        EXPECT_TRUE(std::isnan(values.data()[count])) << simd->name;
      }
    }
  }
}

TEST(Canaries, ComputeDoesTheOperationsThatItClaims) {
  omp_set_num_threads(2);
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    EXPECT_THAT(output_of(cpu::compute_canary(*simd, 101)),
                testing::AllOf(testing::SizeIs(2), Each(101 * simd->chains)));
  }
}

TEST(Canaries, BandwidthReadsEveryBlock) {
  omp_set_num_threads(2);
  constexpr int kBlock = cpu::kFloatsInBlock;
  for (const cpu::Simd* simd : cpu::usable_simd()) {
    EXPECT_THAT(output_of(cpu::bandwidth_canary(*simd, 3)),
                ElementsAre(kBlock, 2 * kBlock, 3 * kBlock));
  }
}

TEST(Canaries, LatencyVisitsEveryLineBeforeAnyAgain) {
  constexpr int kLines = 1024;
  // Three loads a run also reach every line, since three and the length have no common factor.
  const Kernel kernel = cpu::latency_canary(kLines, 3);
  std::set<float> visited;
  for (int i = 0; i < kLines; ++i) visited.insert(output_of(kernel).at(0));
  EXPECT_EQ(visited.size(), kLines);
}

}  // namespace
}  // namespace perfsheriff::kernels
