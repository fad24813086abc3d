// `init` and `check`, as a new user meets them.

#include "bot/config/config.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

class Check : public ::testing::Test {
 protected:
  void use_github(const FakeGitHub& github) {
    box.configure(
        fmt::format("github: {{repo: {}, api_url: '{}'}}\n", FakeGitHub::kRepo, github.api_url()));
  }

  Sandbox box;
  std::string tip = box.repo.commit();
};

TEST_F(Check, NamesTheTipAndWritesNoState) {
  box.configure();
  EXPECT_THAT(box.ok({"check"}), HasSubstr("is at " + tip.substr(0, 7)));
  EXPECT_FALSE(fs::exists(box.scratch / ".perfsheriff"));
}

TEST_F(Check, GivesTheFileAndLineOfABadKey) {
  box.scratch.write("perfsheriff.yaml", "\ntreshold: 5%\n");
  const process::CommandResult result = box.run({"check"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("perfsheriff.yaml:2: treshold: unknown key"));
}

TEST_F(Check, ReportsEveryFailureAtOnce) {
  const FakeGitHub github;
  use_github(github);
  box.repo.git({"branch", "--move", "trunk"});
  const process::CommandResult result = box.run({"check", "--json"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.out, HasSubstr(R"("ok": false)"));
  EXPECT_THAT(result.err, HasSubstr("2 checks failed"));
  EXPECT_THAT(result.err, HasSubstr("main"));
  EXPECT_THAT(result.err, HasSubstr("GITHUB_TOKEN"));
}

TEST_F(Check, NamesAPermissionThatTheTokenLacks) {
  FakeGitHub github;
  use_github(github);
  box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
  EXPECT_THAT(box.ok({"check"}), HasSubstr("github: "));

  github.edit()->permissions.erase("issues");
  const process::CommandResult result = box.run({"check"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("issues: write"));
  EXPECT_THAT(result.out + result.err, Not(HasSubstr(FakeGitHub::kToken)));
  EXPECT_EQ(github.state().count_requests("POST", "*"), 0U);
}

TEST_F(Check, RunPrintsTheValuesAndTheCostsAndRecordsNoHistory) {
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 0.012}})}}});
  box.configure("project: {repo: repo, build: sleep 0.2}");
  const std::string text = box.ok({"check", "--run"});
  EXPECT_THAT(text, testing::ContainsRegex("ops +sort +time +12.0 ms"));
  for (const char* cost : {"a night", "a confirmation", "a bisection", "backfill"}) {
    EXPECT_THAT(text, HasSubstr(cost));
  }
  EXPECT_THAT(box.ok({"export"}), Not(HasSubstr("sort")));

  // The build is in the cache now, and still counts.
  const Json run = parse_json(box.ok({"check", "--run", "--json"}), "")["runs"][0];
  EXPECT_EQ(run["values"][0]["value"], 0.012);
  const Json& cost = run["cost_seconds"];
  EXPECT_GE(cost["build"], 0.2);
  const double one_run = cost["confirmation"].get<double>() / 12;
  EXPECT_NEAR(cost["night"].get<double>(), cost["build"].get<double>() + 3 * one_run, 1e-6);
  EXPECT_NEAR(cost["backfill"].get<double>(), 20 * cost["night"].get<double>(), 1e-6);
}

TEST_F(Check, RunGivesTheLikelyRemedyForEachSuiteThatFails) {
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 1}})}}});
  box.scratch.write("untracked", "#!/bin/sh\n");
  box.configure(R"(
suites:
  - {name: fine, run: cat figures.json}
  - {name: script, run: bash tools/bench.sh}
  - {name: program, run: ./untracked}
  - {name: silent, run: echo done}
  - {name: empty, run: "echo '{\"machine_info\": {}, \"benchmarks\": []}'"}
)");
  const process::CommandResult result = box.run({"check", "--run"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.out, HasSubstr("sort"));
  EXPECT_THAT(result.err, HasSubstr("4 checks failed"));
  EXPECT_THAT(result.err, HasSubstr("$PERFSHERIFF_CONFIG_DIR/tools/bench.sh"));
  EXPECT_THAT(result.err, HasSubstr("$PERFSHERIFF_CONFIG_DIR/untracked"));
  EXPECT_THAT(result.err, HasSubstr("`format: wall`"));
  EXPECT_THAT(result.err, HasSubstr("suite empty gave no value: the command ran no benchmark"));
}

TEST_F(Check, RefusesThePlaceholderThatInitWrote) {
  box.ok({"init", "--config", "repo/perfsheriff.yaml"});
  const process::CommandResult result = box.run({"check", "--config", "repo/perfsheriff.yaml"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, testing::ContainsRegex("perfsheriff.yaml:[0-9]+: .*placeholder"));
}

TEST(FirstNight, AFailedBuildShowsItsFirstErrorAsLinesWithItsLog) {
  Sandbox box;
  box.repo.commit();
  box.configure(R"(
project:
  repo: repo
  build: |
    printf 'a.c:1:2: error: no such name\n::warning::forged\n'
    seq 100
    false
)");
  const std::string log = box.run({"serve", "--once"}).err;
  EXPECT_THAT(log, HasSubstr("\n    | a.c:1:2: error: no such name\n    | ::warning::forged\n"));
  EXPECT_THAT(log, HasSubstr("\n    | 100\n"));
  const std::size_t start = log.find("The log is ");
  ASSERT_NE(start, std::string::npos) << log;
  EXPECT_THAT(read_file(split(std::string_view(log).substr(start + 11), '\n')[0]),
              HasSubstr("\n50\n"));
}

TEST(FirstNight, AFailureIsNeverCalledQuiet) {
  for (const auto& [run, state] :
       {std::pair{"exit 1", "run failed"}, {"cat figures.json; exit 1", "measured in part"}}) {
    Sandbox box;
    box.repo.commit({.files = {{"figures.json", figures({{"sort", 1}})}}});
    box.configure(fmt::format("suites: [{{name: ops, run: '{}'}}]", run));
    EXPECT_THAT(box.run({"serve", "--once"}).err, Not(HasSubstr("nothing has moved")));
    EXPECT_THAT(box.ok({"status"}), HasSubstr(state));
  }
}

TEST(FirstNight, ASuiteThatAlwaysFailsInPartStillHasItsRegressionsBisected) {
  Sandbox box;
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}});
  box.configure("suites: [{name: ops, run: 'cat figures.json; exit 1'}]");
  box.ok({"serve", "--once"});
  box.repo.commit({.files = {{"NEWS", "one"}}});
  const std::string culprit =
      box.repo.commit({.files = {{"figures.json", figures({{"sort", 13}})}}});
  box.repo.commit({.files = {{"NEWS", "two"}}});
  box.ok({"serve", "--once"});
  EXPECT_THAT(box.ok({"show", "1"}), HasSubstr("slower since " + culprit.substr(0, 7)));
}

TEST(FirstNight, ACaseWithASpeedUpAndASmallerSlowdownIsTitledByTheSlowdown) {
  Sandbox box;
  box.repo.commit({.files = {{"figures.json", figures({{"parse", 100}, {"new", 10}})}}});
  box.configure();
  box.ok({"serve", "--once"});
  box.repo.commit({.files = {{"figures.json", figures({{"parse", 37.8}, {"new", 11}})}}});
  box.ok({"serve", "--once"});
  const std::string issue = box.ok({"show", "1"});
  EXPECT_THAT(split(issue, '\n').at(0), HasSubstr("`new` is 10.0% slower"));
  EXPECT_THAT(issue, HasSubstr("62.2% faster"));
}

class Init : public ::testing::Test {
 protected:
  // What the daemon measures of a project, with the configuration just as `init` wrote it.
  std::string history_of(decltype(TestCommit::files) files) {
    box.repo.commit({.files = std::move(files)});
    box.ok({"init", "--config", kFile});
    box.ok({"check", "--config", kFile});
    box.ok({"serve", "--once", "--config", kFile});
    box.repo.git({"clean", "-ffdx", "--exclude=perfsheriff.yaml"});
    return box.ok({"export", "--config", kFile});
  }

  // Has pip install from the wheels that `scripts/test --all` fetched. False if there are none.
  bool use_local_wheels() {
    const fs::path wheels = program_directory().parent_path() / "wheels";
    box.environment["PIP_NO_INDEX"] = "1";
    box.environment["PIP_FIND_LINKS"] = wheels;
    return fs::exists(wheels / "requirements.txt");
  }

  static constexpr const char* kFile = "repo/perfsheriff.yaml";
  Sandbox box;
};

TEST_F(Init, ReplacesAFileOnlyWhenForced) {
  const fs::path file = box.scratch.write(kFile, "mine");
  EXPECT_EQ(box.run({"init", "--config", kFile}).status, 2);
  EXPECT_EQ(read_file(file), "mine");
  box.ok({"init", "--force", "--config", kFile});
  EXPECT_THAT(read_file(file), HasSubstr("suites:"));
}

TEST_F(Init, MeasuresEachGoogleBenchmarkProgramOfACMakeProject) {
  const std::string history = history_of({{"CMakeLists.txt", R"(
cmake_minimum_required(VERSION 3.25)
project(app CXX)
option(APP_BUILD_BENCHMARKS "" OFF)
add_executable(tool tool.cc)
if(APP_BUILD_BENCHMARKS)
  find_package(benchmark REQUIRED)
  foreach(name first second)
    add_executable(${name} bench.cc)
    target_link_libraries(${name} benchmark::benchmark_main)
  endforeach()
  add_executable(fussy fussy.cc)
  target_link_libraries(fussy benchmark::benchmark)
endif()
)"},
                                          {"tool.cc", "int main() { return 1; }\n"},
                                          {"fussy.cc", R"(
#include <benchmark/benchmark.h>
#include <cstdio>
int main(int count, char** words) {
  benchmark::Initialize(&count, words);
  std::puts("Usage: fussy PATTERN");
  return 1;
}
)"},
                                          {"bench.cc", R"(
#include <benchmark/benchmark.h>
void clobber(benchmark::State& state) { for (auto _ : state) benchmark::ClobberMemory(); }
BENCHMARK(clobber)->Iterations(1000);
)"}});
  EXPECT_THAT(history, HasSubstr("first:clobber"));
  EXPECT_THAT(history, HasSubstr("second:clobber"));
  const std::string status = box.ok({"status", "--config", kFile});
  EXPECT_THAT(status, testing::ContainsRegex("Usage: fussy PATTERN\n +fussy failed with status 1"));
  EXPECT_THAT(status, Not(HasSubstr("clobber")));
}

constexpr const char* kPythonProject = R"(
[build-system]
requires = ["setuptools"]
[project]
name = "app"
version = "1"
[tool.setuptools]
py-modules = ["app"]
)";

// Runs the suite of the configuration that `init` wrote, in the build that was made of it, with a
// filter. Returns its results.
std::string run_filtered(const Sandbox& box, const std::string& filter) {
  const Config config = load_config(box.repo.path() / "perfsheriff.yaml");
  for (const auto& entry : fs::recursive_directory_iterator(config.state_dir)) {
    if (entry.path().filename() != "pyvenv.cfg") continue;
    const fs::path prefix = entry.path().parent_path();
    const process::CommandResult run =
        process::capture({.arguments = {"bash", "-ec", config.suites.at(0).workloads.at(0).command},
                          .directory = prefix.parent_path() / "source",
                          .environment = {{"PATH", (prefix / "bin").string() + ":/usr/bin:/bin"},
                                          {"PERFSHERIFF_FILTER", filter},
                                          {"PERFSHERIFF_OUTPUT_DIR", box.scratch.path()},
                                          {"PERFSHERIFF_OUTPUT", box.scratch / "filtered.json"}}});
    EXPECT_EQ(run.status, 0) << run.out << run.err;
    return box.ok({"convert", "filtered.json"});
  }
  return "there is no build";
}

TEST_F(Init, MeasuresPytestsMarkedTestsWithADependencyGroupAndFiltersThem) {
  SKIP_UNLESS(use_local_wheels(), "the wheels of tests/requirements.txt");
  const std::string history = history_of(
      {{"pyproject.toml",
        kPythonProject + std::string("[dependency-groups]\nbenchmark = [\"tabulate\"]\n")},
       {"app.py", "def work(size): return sum(range(size))\n"},
       {"bench/test_speed.py", R"(
import app, pytest, tabulate
@pytest.mark.benchmark
@pytest.mark.parametrize("size", [1000, 2000])
def test_marked(size):
    app.work(size)
@pytest.mark.benchmark(max_time=0.01)
def test_fixture(benchmark):
    benchmark(app.work, 1000)
def test_unit():
    pass
)"}});
  for (const char* name : {"test_marked[1000]", "test_marked[2000]", "test_fixture"}) {
    EXPECT_THAT(history, HasSubstr(name));
  }
  EXPECT_THAT(history, Not(HasSubstr("test_unit")));
  const std::string filtered = run_filtered(box, R"(^bench/test_speed\.py::test_marked\[2000]$)");
  EXPECT_THAT(filtered, HasSubstr("test_marked[2000]"));
  EXPECT_THAT(filtered, Not(HasSubstr("test_fixture")));
}

TEST_F(Init, RunsAnAsvSuiteAndNamesItsBenchmarksAlikeInEveryBuild) {
  SKIP_UNLESS(use_local_wheels(), "the wheels of tests/requirements.txt");
  const std::string history = history_of({{"pyproject.toml", kPythonProject},
                                          {"app.py", "SIZE = 100\n"},
                                          {"perf/asv.conf.json", R"({
  // The project's own runs clone it, and ours must not.
  "version": 1, "project": "app", "repo": "/nowhere/app.git", "branches": ["trunk"],
  "benchmark_dir": "suite", "matrix": {"env": {"SCALE": ["1", "7"]}}
})"},
                                          {"perf/suite/__init__.py", ""},
                                          {"perf/suite/sizes.py", R"(
import app, os
def track_bytes(copies): return copies * app.SIZE * int(os.environ["SCALE"])
track_bytes.params = [1, 2]
)"}});
  EXPECT_THAT(history, HasSubstr("sizes.track_bytes(1)"));
  const std::string filtered = run_filtered(box, R"(^sizes\.track_bytes\(2\)$)");
  EXPECT_THAT(filtered, HasSubstr("\"value\":200"));
  EXPECT_THAT(filtered, Not(HasSubstr("\"value\":100")));

  box.repo.commit({.files = {{"app.py", "SIZE = 101\n"}}});
  EXPECT_THAT(box.run({"serve", "--once", "--config", kFile}).err, HasSubstr("nothing has moved"));
  const std::string series = box.ok({"export", "--config", kFile});
  EXPECT_THAT(series, HasSubstr("sizes.track_bytes(2),"));
  EXPECT_THAT(series, Not(HasSubstr("existing")));
}

TEST_F(Init, MeasuresAGoModule) {
  SKIP_UNLESS(process::find_program("go"), "go");
  box.environment["GOFLAGS"] = "-benchtime=10x";
  EXPECT_THAT(history_of({{"go.mod", "module example.com/app\n"}, {"sum/sum_test.go", R"(
package sum
import "testing"
var total int
func BenchmarkSum(b *testing.B) { for i := 0; i < b.N; i++ { total += i } }
)"}}),
              HasSubstr("BenchmarkSum"));
}

TEST_F(Init, MeasuresACrate) {
  SKIP_UNLESS(process::find_program("cargo"), "cargo");
  // rustup would seek its toolchains in the sandbox's home.
  if (const auto ours = process::current_environment();
      !ours.contains("RUSTUP_HOME") && ours.contains("HOME")) {
    box.environment["RUSTUP_HOME"] = ours.at("HOME") + "/.rustup";
  }
  EXPECT_THAT(history_of({{"Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\n"},
                          {"src/lib.rs", R"(
#![feature(test)]
extern crate test;
#[bench]
fn allocate(bencher: &mut test::Bencher) { bencher.iter(|| vec![1u8; 1000]) }
)"}}),
              HasSubstr("allocate"));
}

}  // namespace
}  // namespace perfsheriff
