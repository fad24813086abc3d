// Nights on the stand-in for NVML.

#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

class GpuNights : public ::testing::Test {
 protected:
  GpuNights() {
    box.environment = {{"FAKE_NVML", box.scratch.write("nvml/count", "1").parent_path()},
                       {"LD_LIBRARY_PATH", program_directory() / "nvml"},
                       {"CUDA_VISIBLE_DEVICES", "0"}};
    box.scratch.write("nvml/0.rated", "2040");
    box.configure(
        "suites: [{name: gpu, run: cat figures.json, gpus: 1}, {name: cpu, run: cat figures.json, "
        "gpus: 0}]");
  }

  // Returns its log.
  std::string night(const std::string& reasons, const std::string& clock) {
    box.scratch.write("nvml/0.reasons", reasons);
    box.scratch.write("nvml/0.clock", clock);
    box.repo.commit({.files = {{"figures.json", figures({{"gemm", 10}})}}});
    return box.run({"serve", "--once"}).err;
  }

  Sandbox box;
};

TEST_F(GpuNights, AnL4AtItsPowerCapIsMeasured) {
  EXPECT_THAT(night("4", "810"), Not(HasSubstr("throttled")));
  EXPECT_THAT(box.ok({"status"}), Not(HasSubstr("no valid")));
  EXPECT_THAT(box.ok({"export", "--suite", "gpu"}), HasSubstr(",10"));
}

TEST_F(GpuNights, OneWhoseRunsWereAllDiscardedSaysWhyAndFilesNothing) {
  for (int healthy = 0; healthy < 2; ++healthy) night("4", "900");
  const std::string why = "no valid measurement: GPU 0 was throttled: it is too hot";
  EXPECT_THAT(night("72", "400"), HasSubstr(why));
  EXPECT_THAT(box.ok({"status"}), HasSubstr("suite gpu gave no value: " + why));
  night("4", "900");
  EXPECT_EQ(box.ok({"cases"}), "No cases.\n");
}

}  // namespace
}  // namespace perfsheriff
