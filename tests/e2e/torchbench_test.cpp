#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using Arguments = std::vector<std::string>;

std::string v3_run(std::string_view name, std::string_view commit, std::string_view metrics) {
  return fmt::format(R"({{"name": "{}", "environ": {{"pytorch_git_version": "{}",
                         "pytorch_version": "2.2"}}, "metrics": {{{}}}}})",
                     name, commit, metrics);
}

std::string v2_run(std::string_view commit, double mean, double median) {
  return fmt::format(R"({{"machine_info": {{"pytorch_git_version": "{}", "pytorch_version": "2.2"}},
    "benchmarks": [{{"name": "test_eval[unet-cpu-eager]", "stats": {{"mean": {}, "median": {}}}}}]}})",
                     commit, mean, median);
}

class TorchBench : public testing::Test {
 protected:
  TorchBench() {
    box.environment["GITHUB_ENV"] = box.scratch.write("env", "").string();
    box.environment["GITHUB_RUN_ID"] = "";
  }

  Captured detect(const std::string& control, const std::string& treatment,
                  Arguments more = {}) const {
    box.scratch.write("a.json", control);
    box.scratch.write("b.json", treatment);
    more.insert(more.begin(), {"torchbench", "detect", "--control", "a.json", "--treatment",
                               "b.json", "--output", "regression.yaml"});
    return box.run(more);
  }

  std::string file(std::string_view name) const {
    return fs::exists(box.scratch / name) ? read_file(box.scratch / name) : "absent";
  }

  Sandbox box;
};

TEST_F(TorchBench, DetectWritesTheRegressionFileTheIssueAndTheVariable) {
  const Captured result = detect(
      v3_run("test_bench", "1234e56", R"("a": 8, "b": 100, "c": 0.00001, "d": 0, "old": "True")"),
      v3_run("test_bench", "abcdef0", R"("a": 10, "b": 106, "c": "failed", "d": 0, "@new": 1)"),
      {"--owner", "@one", "@two"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(file("regression.yaml"), R"(name: "test_bench"
control_env:
  pytorch_git_version: "1234e56"
  pytorch_version: "2.2"
  git_commit_hash: "1234e56"
treatment_env:
  pytorch_git_version: "abcdef0"
  pytorch_version: "2.2"
  git_commit_hash: "abcdef0"
details:
  "a":
    control: 8
    treatment: 10
    delta: 0.25
  "c":
    control: 1.0e-05
    treatment: "failed"
    delta: "0.00001 -> failed"
control_only_metrics:
  old: "True"
treatment_only_metrics:
  "@new": 1
bisection: "pytorch"
bisection_mode: "bisect"
bisection_config_file_path: null
)");
  EXPECT_THAT(file("gh-issue.md"), HasSubstr("\n- a: +25.00000%\n"));
  EXPECT_THAT(file("gh-issue.md"), HasSubstr("\n- `@new`: 1\n"));
  EXPECT_THAT(file("gh-issue.md"), HasSubstr("\ncc @one @two\n"));
  EXPECT_EQ(file("env"), "TORCHBENCH_REGRESSION_DETECTED='abcdef0'\n");
}

TEST_F(TorchBench, EachUserbenchmarkHasItsOwnRule) {
  const auto fires = [&](std::string_view name, std::string_view key, double value) {
    const std::string out =
        detect(v3_run(name, "a", fmt::format("\"{}\": 100", key)),
               v3_run(name, "b", fmt::format("\"{}\": {}", key, value)), {"--json"})
            .out;
    return out.find("\"detected\": true") != std::string::npos;
  };
  EXPECT_FALSE(fires("torch-nightly", "a_latency", 109));
  EXPECT_TRUE(fires("torch-nightly", "a_latency", 89));
  EXPECT_FALSE(fires("torch-nightly", "a_gmem", 200));
  EXPECT_FALSE(fires("torch-nightly", "torchrec_dlrm_latency", 200));
  EXPECT_FALSE(fires("optim", "step", 129));
  EXPECT_TRUE(fires("optim", "step", 131));
  EXPECT_FALSE(fires("optim", "compile_time", 299));
  EXPECT_TRUE(fires("other", "a", 108));
}

TEST_F(TorchBench, NoSignalWritesNothingUnlessThereIsAnErrorsLog) {
  const std::string run = v3_run("cpu", "a'\\nPATH=x", R"("latency": 1)");
  EXPECT_EQ(detect(run, run).out, "No performance signal.\n");
  EXPECT_EQ(file("gh-issue.md") + file("env"), "absent");
  box.scratch.write("errors.txt", "");
  EXPECT_THAT(detect(run, run).out, HasSubstr("An errors log was found"));
  EXPECT_EQ(file("regression.yaml"), "absent");
  EXPECT_EQ(file("env"), "TORCHBENCH_REGRESSION_DETECTED='unknown'\n");
}

TEST_F(TorchBench, V2DetectsOnMeansAndScoresOnMedians) {
  box.scratch.write("reference.yaml", R"(
stable_threshold: 0.07
target: 1000
tests: {"test_eval[unet-cpu-eager]": {norm: 1, stable: true}, other: {norm: 1, stable: false}})");
  EXPECT_THAT(
      detect(v2_run("a", 2, 1.05), v2_run("b", 3, 2), {"--score-reference", "reference.yaml"}).out,
      HasSubstr("TorchBench score: 1000.00 -> 500.00"));
  EXPECT_THAT(
      file("regression.yaml"),
      HasSubstr("start: \"a\"\nend: \"b\"\nthreshold: 7\ndirection: \"both\"\ntimeout: 120\n"));
  EXPECT_THAT(file("regression.yaml"),
              HasSubstr("details:\n  \"test_eval[unet-cpu-eager]\": 50\n"));
}

TEST_F(TorchBench, V3ScoresAgainstTheMeasurementAndNeedsEveryStableTest) {
  box.scratch.write("reference.yaml", R"(
metadata: {devices: [cuda]}
cuda: [{model: unet, test: eval, stable: true, median_latency: 100}])");
  const auto run = [](double value) {
    return v3_run("torch-nightly", "a",
                  fmt::format("\"test_eval[unet-cuda-eager]_latency\": {}", value));
  };
  const Arguments scored{"--score-reference", "reference.yaml"};
  EXPECT_THAT(detect(run(107.5), run(80), scored).out, HasSubstr("score: 1000.00 -> 1250.00"));
  EXPECT_THAT(
      detect(run(1), v3_run("torch-nightly", "b", ""), scored).err,
      HasSubstr("b.json: the stable test 'test_eval[unet-cuda-eager]_latency' has no time"));
}

TEST_F(TorchBench, WhatCannotBeHonouredIsRefusedByName) {
  const Captured s3 =
      box.run({"torchbench", "detect", "--platform", "gcp_a100", "--download-from-s3"});
  EXPECT_EQ(s3.status, 2);
  EXPECT_THAT(s3.err, HasSubstr("--platform, --download-from-s3: not supported"));
  EXPECT_THAT(box.run({"torchbench", "bisect", "--interactive"}).err,
              HasSubstr("--interactive: not supported"));
  EXPECT_THAT(detect(v3_run("cpu", "a", ""), v3_run("optim", "b", "")).err,
              HasSubstr("two runs of one benchmark"));
}

// A PyTorch whose fourth commit is 20% slower and whose sixth is as fast again, and a TorchBench
// that reports the speed of whichever is installed.
class TorchBenchBisect : public TorchBench {
 protected:
  TorchBenchBisect() : pytorch(box.scratch / "src/pytorch") {
    const std::string setup = R"(import shutil, sysconfig
shutil.copy("fake_torch.py", sysconfig.get_path("purelib"))
)";
    for (const int latency : {10, 10, 10, 12, 12, 8}) {
      commits.push_back(
          pytorch.commit({.files = {{"setup.py", setup},
                                    {"fake_torch.py", fmt::format("LATENCY = {}\n", latency)}}}));
    }
    box.scratch.write("src/benchmark/run_benchmark.py", R"(import json, sys, fake_torch
assert sys.argv[2] == "--run-bisect" and "a_latency" in open(sys.argv[3]).read()
metrics = {"a_latency": fake_torch.LATENCY, "other_latency": fake_torch.LATENCY}
json.dump({"name": sys.argv[1], "environ": {}, "metrics": metrics}, open(sys.argv[5], "w"))
)");
    box.scratch.write("src/benchmark/.github/scripts/run.sh", R"sh(
test "$2" = "(eval and unet and cpu and eager)"
python - > "$1/results.json" <<END
import json, fake_torch
test = {"name": "test_eval[unet-cpu-eager]", "stats": {"median": fake_torch.LATENCY}}
print(json.dumps({"machine_info": {}, "benchmarks": [test]}))
END
)sh");
  }

  std::string bisect(Arguments more) const {
    more.insert(more.begin(), {"torchbench", "bisect", "--work-dir", "work", "--config",
                               "regression.yaml", "--output", "result.json"});
    box.ok(more);
    return replace_all(replace_all(file("result.json"), "\n", ""), "  ", "");
  }

  std::string bisect_v2(std::size_t end, int threshold, std::string_view direction) const {
    box.scratch.write(
        "regression.yaml",
        fmt::format("{{start: '{}', end: '{}', threshold: {}, direction: {}, timeout: 120, "
                    "tests: ['test_eval[unet-cpu-eager]']}}",
                    commits[0], commits[end], threshold, direction));
    return bisect({"--pytorch-src", "src/pytorch", "--torchbench-src", "src/benchmark"});
  }

  std::string blames(std::size_t index) const {
    return fmt::format("\"commit2\": \"{}\"", commits[index].substr(0, 11));
  }

  TestRepo pytorch;
  std::vector<std::string> commits;
};

TEST_F(TorchBenchBisect, V3GoesFromTheDetectorsFileToTheCommit) {
  TestRepo vision(box.scratch / "src/vision");
  vision.commit({.files = {{"setup.py", R"(import fake_torch, sysconfig
open(sysconfig.get_path("purelib") + "/fake_vision.py", "w")
)"}}});
  box.scratch.write("src/benchmark/install.py", "import fake_vision\n");
  pytorch.git({"checkout", "-qb", "nightly", commits[4]});
  const std::string wheel =
      pytorch.commit({.subject = "2024-01-01 nightly release (" + commits[4] + ")"});
  pytorch.git({"checkout", "-q", "main"});
  detect(v3_run("torch-nightly", commits[0], R"("a_latency": 10)"),
         v3_run("torch-nightly", wheel, R"("a_latency": 12)"));

  const std::string result = bisect({"--torch-repos-path", "src", "--gh-issue-path", "found.md"});
  EXPECT_THAT(result,
              HasSubstr(fmt::format(
                  R"({{"target_repo": "pytorch","start": "{}","start_version": "2.2","end": "{}")",
                  commits[0], commits[4])));
  EXPECT_THAT(result, HasSubstr(R"("metrics": {"a_latency": 10.0}},)" + blames(3)));
  EXPECT_THAT(result, HasSubstr(R"("metrics": {"a_latency": 12.0}})"));
  EXPECT_THAT(file("found.md"), HasSubstr(blames(3)));
  EXPECT_THAT(file("env"), HasSubstr("TORCHBENCH_BISECTION_COMMIT_FOUND_OR_FAILED='2.2'"));
  EXPECT_EQ(pytorch.git({"status", "--porcelain"}), "");
}

TEST_F(TorchBenchBisect, V2KeepsOnlyTheWantedDirection) {
  const std::string result = bisect_v2(5, 7, "decrease");
  EXPECT_THAT(result, HasSubstr(R"("threshold": 7,"timeout": 120,)"));
  EXPECT_THAT(result,
              HasSubstr(R"("commit1_digest": {"test_eval[unet-cpu-eager]": 12.0},)" + blames(5)));
  EXPECT_THAT(result, Not(HasSubstr(blames(3))));
}

TEST_F(TorchBenchBisect, V2CanCompareTheEndsAlone) {
  EXPECT_THAT(bisect_v2(4, 100, "decrease"), HasSubstr("| 20.0% slower |"));
}

}  // namespace
}  // namespace perfsheriff
