// The figures that the runner takes of a whole run.
#include <linux/perf_event.h>

#include "core/process/linux.h"
#include "core/process/supervise.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

constexpr const char* kBusyChild = "sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done'; true";

TEST(RunUsage, TheSizeOfBinariesCoversTheCheckoutAndThePrefixButNoLinks) {
  Rig rig;
  rig.build(R"(printf 123 > a.so; ln -s a.so b.so; printf 12345 > "$PERFSHERIFF_PREFIX/c.so")");
  Workload& workload = rig.workload(kBusyChild);
  workload.measure = {Usage::BinarySize};
  workload.binaries = {"*.so"};
  const auto run = rig.run().runs.at(0);
  EXPECT_EQ(run.binary_size, 8U);
  EXPECT_GT(run.cpu_time, 0s);
  EXPECT_EQ(run.instructions, std::nullopt);
}

TEST(RunUsage, EnergyIsTheRiseOfTheGpusCounterAndAGpuWithoutOneIsAnError) {
  Rig rig;
  rig.add_gpus(1);
  rig.build("");
  Workload& workload = rig.workload("echo 4500 > $FAKE_NVML/0.energy");
  workload.gpus = 1;
  workload.measure = {Usage::GpuEnergy};
  rig.job.never_repeats = true;
  EXPECT_THAT(rig.fault(), HasSubstr("measures gpu_energy, but GPU 0 has no energy counter"));
  rig.scratch.write("nvml/0.energy", "1000");
  EXPECT_EQ(rig.run().runs.at(0).gpu_energy, 3.5);
}

TEST(RunUsage, InstructionsAreCountedOrRefusedAndAreNeverNeededToExplain) {
  const bool can_count = process::EventCounter(process::instructions_event()).obstacle().empty();
  Rig rig;
  rig.build("");
  rig.workload(kBusyChild);
  rig.job.counts_instructions = true;
  EXPECT_EQ(rig.run().runs.at(0).instructions.has_value(), can_count);
  rig.job.workloads[0].measure = {Usage::Instructions};
  if (can_count) {
    EXPECT_GT(rig.run().runs.at(0).instructions, 1'000'000U);
  } else {
    EXPECT_THAT(rig.fault(), testing::ContainsRegex("measures instructions, but .* hardware "
                                                    "counters .*remove it from `measure`"));
  }
}

// Virtual machines have no hardware events, but the kernel's own clock is counted in the same way.
TEST(RunUsage, AnEventIsCountedInTheProgramsChildrenToo) {
  const process::PerfEvent nanoseconds{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK};
  if (!process::EventCounter(nanoseconds).obstacle().empty())
    GTEST_SKIP() << "perf_event_open is forbidden";
  const Scratch scratch;
  const process::LaunchReport report =
      process::supervise({.arguments = {"/bin/sh", "-c", kBusyChild},
                          .directory = scratch.path(),
                          .environment = {{"PATH", "/usr/bin:/bin"}},
                          .counted_event = nanoseconds},
                         {.log = scratch.path() / "log"})
          .report;
  EXPECT_GT(Duration(static_cast<double>(report.events.value()) / 1e9), report.cpu / 2);
}

}  // namespace
}  // namespace perfsheriff
