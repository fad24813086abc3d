#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"
#include "tests/support/wheel_index.h"

namespace perfsheriff {
namespace {

using Arguments = std::vector<std::string>;
using ::testing::MatchesRegex;

constexpr const char* kDetected = "TORCHBENCH_REGRESSION_DETECTED='[0-9]{4}-[0-9]{2}-[0-9]{2}'\n";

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

  process::CommandResult detect(const std::string& control, const std::string& treatment,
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
  const process::CommandResult result = detect(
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
  EXPECT_THAT(file("env"), MatchesRegex(kDetected));
}

TEST_F(TorchBench, EachUserbenchmarkHasItsOwnRule) {
  const auto fires = [&](std::string_view name, std::string_view key, double value) {
    const std::string out =
        detect(v3_run(name, "a", fmt::format("\"{}\": 100", key)),
               v3_run(name, "b", fmt::format("\"{}\": {}", key, value)), {"--json"})
            .out;
    return out.find("\"detected\": true") != std::string::npos;
  };
  EXPECT_FALSE(fires("torch-nightly", "a_latency", 106));
  EXPECT_TRUE(fires("torch-nightly", "a_latency", 108));
  EXPECT_TRUE(fires("torch-nightly", "a_gmem", 108));
  EXPECT_FALSE(fires("torch-nightly", "torchrec_dlrm_latency", 200));
  // In a checkout of the branch v3.0.
  box.scratch.write("userbenchmark/torch-nightly/regression_detector.py",
                    "DEFAULT_REGRESSION_DELTA_THRESHOLD = 0.10\n");
  EXPECT_FALSE(fires("torch-nightly", "a_latency", 109));
  EXPECT_TRUE(fires("torch-nightly", "a_latency", 89));
  EXPECT_FALSE(fires("torch-nightly", "a_gmem", 200));
  EXPECT_FALSE(fires("torch-nightly", "torchrec_dlrm_latency", 200));
  EXPECT_FALSE(fires("optim", "step", 129));
  EXPECT_TRUE(fires("optim", "step", 131));
  EXPECT_FALSE(fires("optim", "compile_time", 299));
  EXPECT_TRUE(fires("other", "a", 108));
  EXPECT_THAT(detect(v3_run("torch-nightly", "a", R"("a_gmem": 1)"),
                     v3_run("torch-nightly", "b", R"("a_gmem": 2)"), {"--branch", "main"})
                  .out,
              HasSubstr("a_gmem: +100"));
}

// As v3-nightly.yml calls the detector.
const Arguments& nightly_call() {
  static const Arguments kCall{"torchbench",  "detect",        "--platform",
                               "gcp_a100",    "--treatment",   "out/metrics-20240110180000.json",
                               "--owner",     "@one",          "--gh-issue-path",
                               "gh-issue.md", "--errors-path", "errors.txt"};
  return kCall;
}

std::string nightly_run(const std::string& commit, int latency) {
  return v3_run("torch-nightly", commit, fmt::format("\"a_latency\": {}", latency));
}

TEST_F(TorchBench, WithNoControlItTakesTheLastRunOfTheWeekBefore) {
  box.scratch.write("out/metrics-20240110180000.json", nightly_run("new", 20));
  box.scratch.write("out/metrics-20240110060000.json", nightly_run("sameday", 20));
  box.scratch.write("out/metrics-20240109180000.json", v3_run("optim", "other", ""));
  box.scratch.write("out/metrics-20240102180000.json", nightly_run("stale", 5));
  const process::CommandResult none = box.run(nightly_call());
  EXPECT_EQ(none.status, 3);
  EXPECT_THAT(none.err,
              HasSubstr("no metrics-*.json of torch-nightly from 2024-01-03 to 2024-01-09"));

  box.scratch.write("out/metrics-20240107180000.json", nightly_run("older", 8));
  box.scratch.write(".userbenchmark/torch-nightly/metrics-20240108180000.json",
                    nightly_run("old", 10));
  EXPECT_THAT(box.ok(nightly_call()), HasSubstr("a_latency: +100.00000%"));
}

TEST_F(TorchBench, InItsCheckoutTheEarlierRunsComeThroughItsS3Client) {
  // The directory "s3" is the bucket.
  box.scratch.write("utils/s3_utils.py", R"(import glob, json, os
USERBENCHMARK_S3_BUCKET, USERBENCHMARK_S3_OBJECT = "ossci-metrics", "s3"
class S3Client:
    def __init__(self, bucket, object): print("connected")
    def exists(self, prefix, file_name): return os.path.exists("s3/" + file_name)
    def list_directory(self, directory): return glob.glob(f"s3/{directory}/*")
    def get_file_as_json(self, key): return json.load(open(key))
    get_file_as_yaml = get_file_as_json
)");
  box.scratch.write("yaml.py", "from json import dump as safe_dump");
  const std::string days = "s3/torch-nightly/gcp_a100/";
  box.scratch.write(days + "2024-01-05/metrics-20240105180000.json", nightly_run("older", 8));
  box.scratch.write(days + "2024-01-08/metrics-20240108180000.json", nightly_run("old", 10));
  box.scratch.write("out/metrics-20240110180000.json", nightly_run("new", 20));
  EXPECT_THAT(box.ok(nightly_call()), HasSubstr("a_latency: +100.00000%"));

  const auto by_date = [&](Arguments more) {
    more.insert(more.begin(),
                {"torchbench", "detect", "--name", "torch-nightly", "--platform", "gcp_a100"});
    return box.run(more);
  };
  EXPECT_THAT(by_date({"--start-date", "2024-01-05", "--end-date", "2024-01-08"}).out,
              HasSubstr("a_latency: +25.00000%"));
  EXPECT_THAT(by_date({"--end-date", "2024-02-30"}).err,
              HasSubstr("--end-date: '2024-02-30' is no date"));
  // As v3-bisection.yml calls it.
  box.scratch.write(days + "2024-01-10/regression-20240110190000.yaml", R"({"name": "found"})");
  by_date({"--end-date", "'2024-01-10'", "--download-from-s3", "--output", "work/regression.yaml"});
  EXPECT_EQ(file("work/regression.yaml"), R"({"name": "found"})");
}

TEST_F(TorchBench, NoSignalWritesNothingUnlessThereIsAnErrorsLog) {
  const std::string run = v3_run("cpu", "a'\\nPATH=x", R"("latency": 1)");
  EXPECT_EQ(detect(run, run).out, "No performance signal.\n");
  EXPECT_EQ(file("gh-issue.md") + file("env"), "absent");
  box.scratch.write("errors.txt", "");
  EXPECT_THAT(detect(run, run).out, HasSubstr("An errors log was found"));
  EXPECT_EQ(file("regression.yaml"), "absent");
  EXPECT_THAT(file("env"), MatchesRegex(kDetected));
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
  EXPECT_THAT(box.run({"torchbench", "detect", "--treatment", "b.json"}).err,
              HasSubstr("--platform is required without --control"));
  EXPECT_THAT(box.run({"torchbench", "bisect", "--interactive"}).err,
              HasSubstr("--interactive: not supported"));
  EXPECT_THAT(detect(v3_run("cpu", "a", ""), v3_run("optim", "b", "")).err,
              HasSubstr("two runs of one benchmark"));
}

// A package that pip installs with no other package's help, and whose setup.py only fails, as
// PyTorch's does from 2.16 on.
decltype(TestCommit::files) package_of(const std::string& name, const std::string& code) {
  return {{"setup.py", "raise SystemExit('python setup.py install is no longer supported')"},
          {"pyproject.toml",
           "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"},
          {"backend.py", fmt::format("NAME = '{}'", name) + R"(
import zipfile
def build_wheel(directory, config_settings=None, metadata_directory=None):
    name, info = NAME + "-1-py3-none-any.whl", NAME + "-1.dist-info/"
    with zipfile.ZipFile(directory + "/" + name, "w") as wheel:
        wheel.write("code.txt", NAME + ".py")
        wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {NAME}\nVersion: 1\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(info + "RECORD", "")
    return name
)"},
          {"code.txt", code}};
}

// A PyTorch whose fourth commit is 20% slower and whose sixth is as fast again, and a TorchBench
// that reports the speed of whichever is installed. perfsheriff starts in an environment that has
// a torch and a pytest of its own, as TorchBench's does.
class TorchBenchBisect : public TorchBench {
 protected:
  void SetUp() override {
    SKIP_UNLESS(can_make_venv(), "Python's venv module");
    const fs::path parent = box.scratch / "parent";
    const process::CommandResult made = process::capture(
        {{"python3", "-m", "venv", "--system-site-packages", "--without-pip", parent}});
    ASSERT_EQ(made.status, 0) << made.err;
    write_file(fs::directory_iterator(parent / "lib")->path() / "site-packages/torch.py",
               "LATENCY = 99\n");
    const std::string pytest = fmt::format("#!{}/bin/python", parent.string()) + R"(
import json, torch
test = {"name": "test_eval[unet-cpu-eager]", "stats": {"median": torch.LATENCY}}
print(json.dumps({"machine_info": {}, "benchmarks": [test]}))
)";
    fs::permissions(box.scratch.write("parent/bin/pytest", pytest), fs::perms::owner_all);
    box.environment["PATH"] =
        (parent / "bin").string() + ":" + process::current_environment()["PATH"];
    box.environment["PIP_NO_INDEX"] = "1";
  }

  TorchBenchBisect() : pytorch(box.scratch / "src/pytorch") {
    for (const int latency : {10, 10, 10, 12, 12, 8}) {
      commits.push_back(
          pytorch.commit({.files = package_of("torch", fmt::format("LATENCY = {}\n", latency))}));
    }
    box.scratch.write("src/benchmark/run_benchmark.py", R"(import json, sys, torch
assert sys.argv[2] == "--run-bisect" and "a_latency" in open(sys.argv[3]).read()
metrics = {"a_latency": torch.LATENCY, "other_latency": torch.LATENCY}
json.dump({"name": sys.argv[1], "environ": {}, "metrics": metrics}, open(sys.argv[5], "w"))
)");
    box.scratch.write("src/benchmark/.github/scripts/run.sh", R"sh(
set -e
test "$2" = "(eval and unet and cpu and eager)"
sudo nvidia-smi --version
pytest test_bench.py > "$1/results.json"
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
  vision.commit({.files = package_of("torchvision", "import torch")});
  TestRepo audio(box.scratch / "src/audio");
  audio.commit({.files = {{"setup.py", R"(import sys, sysconfig
assert sys.argv[1] == "install"
open(sysconfig.get_path("purelib") + "/torchaudio.py", "w")
)"}}});
  box.scratch.write("src/benchmark/install.py", "import torchaudio, torchvision\n");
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

TEST_F(TorchBenchBisect, ABuildCommandInstallsIntoTheCommitsOwnEnvironment) {
  box.scratch.write(
      "regression.yaml",
      fmt::format("{{start: '{}', end: '{}', threshold: 100, direction: decrease, timeout: 120, "
                  "tests: ['test_eval[unet-cpu-eager]']}}",
                  commits[0], commits[4]));
  const auto build = [&](const std::string& command) {
    return box.run({"torchbench", "bisect", "--work-dir", "work", "--config", "regression.yaml",
                    "--output", "result.json", "--torch-repos-path", "src", "--build", command});
  };
  EXPECT_THAT(
      build(
          R"sh(cp code.txt "$(python -c 'import site; print(site.getsitepackages()[0])')/torch.py")sh")
          .out,
      HasSubstr("| 20.0% slower |"));
  const process::CommandResult idle = build("true");
  EXPECT_EQ(idle.status, 3);
  EXPECT_THAT(idle.err, HasSubstr("torch.py, and not from this commit"));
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
