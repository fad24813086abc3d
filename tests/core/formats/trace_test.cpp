#include "core/formats/trace.h"

#include "core/process/process.h"
#include "tests/support/expect.h"

namespace perfsheriff::formats {
namespace {

using ::testing::UnorderedElementsAre;

// "NAME SHAPES: CALLS × MICROSECONDS"
std::vector<std::string> read(const std::string& trace) {
  std::vector<std::string> lines;
  for (const ProfileEntry& entry : read_trace(trace, "trace.json")) {
    lines.push_back(fmt::format("{}{}{}: {} × {:g}", entry.name, entry.shapes.empty() ? "" : " ",
                                entry.shapes, entry.calls.value(), entry.self_seconds * 1e6));
  }
  return lines;
}

// As PyTorch writes it without Kineto. Children come before their parents, too.
constexpr const char* kBareArray = R"([
{"name": "aten::fill_", "ph": "X", "ts": 12, "dur": 5, "tid": 1, "pid": "CPU functions", "args": {}},
{"name": "aten::empty", "ph": "X", "ts": 10, "dur": 8, "tid": 1, "pid": "CPU functions", "args": {}},
{"name": "aten::empty", "ph": "X", "ts": 20, "dur": 1, "tid": 1, "pid": "CPU functions", "args": {}},
{"name": "aten::copy_", "ph": "X", "ts": 11, "dur": 20, "tid": 2, "pid": "CPU functions"})";

TEST(Trace, GivesSelfTimesByNestingOnEachThread) {
  const auto right =
      UnorderedElementsAre("aten::fill_: 1 × 5", "aten::empty: 2 × 4", "aten::copy_: 1 × 20");
  const std::string trace = std::string(kBareArray) + "]";
  EXPECT_THAT(read(trace), right);
  EXPECT_THAT(read(std::string(kBareArray) + ",\n"), right) << "the end is optional";
  EXPECT_THAT(read("\xEF\xBB\xBF{\"traceEvents\":\r\n" + trace + "}"), right);
  EXPECT_THAT(read(process::capture({.arguments = {"gzip"}, .input = trace}).out), right);
}

TEST(Trace, CountsNoInstantTwice) {
  EXPECT_THAT(read(R"([
    {"name": "child", "ph": "X", "ts": 0, "dur": 4}, {"name": "parent", "ph": "X", "ts": 0, "dur": 10},
    {"name": "overlaps", "ph": "X", "ts": 8, "dur": 5}, {"name": "cut", "ph": "X", "ts": 9, "dur": -1},
    {"name": "outer", "ph": "B", "ts": 20}, {"name": "inner", "ph": "B", "ts": 21},
    {"ph": "E", "ts": 23}, {"ph": "E", "ts": 30}, {"ph": "E", "ts": 31},
    {"name": "endless", "ph": "B", "ts": 40}, {"name": "process_name", "ph": "M"}])"),
              UnorderedElementsAre("child: 1 × 4", "parent: 1 × 4", "overlaps: 1 × 5",
                                   "outer: 1 × 8", "inner: 1 × 2"));
}

TEST(Trace, KeepsShapesApartAndGivesThemToKernels) {
  EXPECT_THAT(
      read(R"({"traceEvents": [
    {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler", "pid": "Spans", "ts": 0, "dur": 999},
    {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 15, "dur": 70,
     "args": {"External id": 2}},
    {"ph": "X", "cat": "gpu_user_annotation", "name": "ProfilerStep#3", "pid": 0, "tid": 7, "ts": 0, "dur": 99},
    {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#3", "pid": 9, "ts": 0, "dur": 100},
    {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 9, "ts": 1, "dur": 3,
     "args": {"External id": 1, "Input Dims": [[2, 2], []]}},
    {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 9, "ts": 10, "dur": 4,
     "args": {"External id": 2, "Input Dims": [[8,8],[8, 8]]}},
    {"ph": "X", "cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "pid": 9, "ts": 20, "dur": 65}]})"),
      UnorderedElementsAre("gemm aten::mm [[8, 8], [8, 8]]: 1 × 70", "ProfilerStep: 1 × 28",
                           "aten::mm [[2, 2], []]: 1 × 3", "aten::mm [[8, 8], [8, 8]]: 1 × 4"));
}

TEST(Trace, GivesTheSettingsThatAllLaunchesOfAKernelShare) {
  const ProfileEntry kernel = read_trace(R"([
    {"ph": "X", "cat": "kernel", "name": "k", "ts": 0, "dur": 1, "args":
     {"registers per thread": 32, "shared memory": 512, "grid": [8, 1, 1], "block": [64, 2, 1]}},
    {"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1, "args":
     {"registers per thread": 32, "shared memory": 512, "grid": [9, 1, 1], "block": [64, 2, 1]}}])",
                                         "trace.json")
                                  .at(0);
  EXPECT_EQ(kernel.activity, Activity::Kernel);
  EXPECT_EQ(kernel.launch,
            (LaunchSettings{.registers = 32, .shared_bytes = 512, .block = {64, 2, 1}}));
}

TEST(Trace, NamesPythonFunctionsWithoutLinesAndAddresses) {
  EXPECT_THAT(read(R"([{"ph": "X", "name": "net.py(12): forward", "ts": 0, "dur": 1},
    {"ph": "X", "name": "<built-in method mm of type object at 0x7f12>", "ts": 1, "dur": 1}])"),
              ElementsAre("net.py: forward: 1 × 1", "<built-in method mm of type object>: 1 × 1"));
}

TEST(Trace, RefusesWhatIsNone) {
  const auto refusal = [](const std::string& text) { return error_of([&] { read(text); }); };
  EXPECT_THAT(refusal(""), HasSubstr("trace.json: it is not JSON"));
  EXPECT_THAT(refusal(R"({"benchmarks": []})"), HasSubstr("holds no event"));
  EXPECT_THAT(refusal(std::string(kBareArray).substr(0, 150)), HasSubstr("cut off"));
  EXPECT_THAT(refusal("{\"traceEvents\": " + std::string(kBareArray)), HasSubstr("cut off"));
  EXPECT_THAT(refusal("[\n{\"ph\": \"X\", \"dur\": 1}]"),
              HasSubstr("trace.json:2: this event has"));
  EXPECT_THAT(refusal(std::string(kBareArray) + "]\n[]"), HasSubstr(":6: more follows"));
}

}  // namespace
}  // namespace perfsheriff::formats
