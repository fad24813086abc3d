// perfsheriff-kernels as the runner and a suite use it, read by our own reader.

#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/json.h"
#include "core/formats/formats.h"
#include "core/process/process.h"

namespace perfsheriff {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

using Arguments = std::vector<std::string>;

// With any GPU hidden, so that these tests mean the same on every machine.
process::CommandResult kernels(Arguments arguments,
                               const std::optional<std::string>& omp_threads = {}) {
  const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  arguments.insert(arguments.begin(), directory / "perfsheriff-kernels");
  return process::capture(
      {.arguments = arguments,
       .environment = {{"CUDA_VISIBLE_DEVICES", ""}, {"OMP_NUM_THREADS", omp_threads}}});
}

std::string json_of(Arguments arguments, const std::optional<std::string>& omp_threads = {}) {
  arguments.insert(arguments.end(), {"--benchmark_format=json", "--benchmark_min_time=0.001"});
  const process::CommandResult done = kernels(arguments, omp_threads);
  EXPECT_EQ(done.status, 0) << done.err;
  return done.out;
}

std::vector<std::string> listed(Arguments arguments) {
  arguments.emplace_back("--benchmark_list_tests");
  std::istringstream lines(kernels(arguments).out);
  return {std::istream_iterator<std::string>(lines), {}};
}

TEST(KernelsProgram, GivesTheCanariesToTheRunner) {
  std::map<std::string, Status> statuses;
  for (const auto& each :
       formats::read_results(json_of({"--benchmark_filter=canary"}), "out").measurements) {
    statuses[each.name] = each.status;
    EXPECT_GT(each.value.value_or(1), 0) << each.name;
  }
  EXPECT_THAT(statuses, ElementsAre(Pair("canary/compute/manual_time", Status::Ok),
                                    Pair("canary/gpu_launch/manual_time", Status::Skipped),
                                    Pair("canary/memory_bandwidth/manual_time", Status::Ok),
                                    Pair("canary/memory_latency/manual_time", Status::Ok)));
}

TEST(KernelsProgram, SkipsWithTheReasonWhereThereIsNoDevice) {
  const Results results = formats::read_results(json_of({"--suite=gpu"}), "out");
  EXPECT_EQ(results.measurements.size(), listed({"--suite=gpu"}).size());
  for (const Measurement& each : results.measurements) {
    EXPECT_EQ(each.status, Status::Skipped) << each.name;
    EXPECT_THAT(each.reason, AnyOf(HasSubstr("no usable GPU: "), HasSubstr("built without ")));
  }
}

TEST(KernelsProgram, RatesAreTheWorkOverTheTime) {
  const Json row = parse_json(json_of({"--benchmark_filter=gemm/cpu/256"}), "out")["benchmarks"][0];
  ASSERT_EQ(row["time_unit"], "ns");
  const double seconds = row["real_time"].get<double>() / 1e9;
  EXPECT_NEAR(row["operations_per_second"].get<double>() * seconds, 2 * 256 * 256 * 256, 1);
  EXPECT_NEAR(row["bytes_per_second"].get<double>() * seconds, 3 * 4 * 256 * 256, 1);
}

TEST(KernelsProgram, ListsEveryOperatorOnBothDevicesOnce) {
  const std::vector<std::string> names = listed({});
  for (const char* word : {"upsample", "conv", "fill", "scatter", "gemm"}) {
    EXPECT_THAT(names, Contains(AllOf(HasSubstr(word), HasSubstr("/cpu/"))));
    EXPECT_THAT(names, Contains(AllOf(HasSubstr(word), HasSubstr("/cuda/"))));
  }
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
  EXPECT_THAT(listed({"--suite=cpu"}), Each(Not(AnyOf(HasSubstr("canary"), HasSubstr("/cu")))));
}

TEST(KernelsProgram, ABenchmarkHasOneNameInEveryCellOfAMatrix) {
  for (const char* precision : {"--precision=f32", "--precision=f16"}) {
    for (const char* deterministic : {"--deterministic=on", "--deterministic=off"}) {
      EXPECT_THAT(listed({"--suite=cpu", precision, deterministic, "--benchmark_filter=scatter"}),
                  ElementsAre("scatter_add/cpu/32768x64/manual_time"));
    }
  }
  EXPECT_THAT(listed({"--precision=f16"}), Each(Not(HasSubstr("gemm"))));
  EXPECT_THAT(listed({"--precision=f16", "--benchmark_filter=scatter_add/cpu"}),
              ElementsAre(HasSubstr("64/atomic/"), HasSubstr("64/sorted/")));
}

TEST(KernelsProgram, TheFlagOutranksOpenMpsVariable) {
  const auto threads = [](Arguments arguments, const std::optional<std::string>& variable) {
    arguments.emplace_back("--benchmark_filter=gpu_launch");
    return parse_json(json_of(arguments, variable), "out")["context"]["threads"];
  };
  EXPECT_EQ(threads({}, {}), "1");
  EXPECT_EQ(threads({}, "3"), "3");
  EXPECT_EQ(threads({"--threads=2"}, "3"), "2");
}

TEST(KernelsProgram, RefusesABadFlagWithTheRemedy) {
  const std::map<std::string, std::string> remedies{
      {"--precision=f64", "f32, f16"},   {"--deterministic=", "on, off"},
      {"--suite", "canary, cpu, gpu"},   {"--simd=mmx", "scalar, portable"},
      {"--threads=0", "from 1 to"},      {"--threads=2x", "from 1 to"},
      {"--threads=99999999999", "1 to"}, {"gemm", "--help"}};
  for (const auto& [argument, remedy] : remedies) {
    const process::CommandResult done = kernels({argument});
    EXPECT_EQ(done.status, 2) << argument;
    EXPECT_THAT(done.err, AllOf(HasSubstr(argument), HasSubstr(remedy)));
  }
}

}  // namespace
}  // namespace perfsheriff
