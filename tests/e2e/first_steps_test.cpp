// `init` and `check`, as a new user meets them.

#include "core/base/files.h"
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
  const Captured result = box.run({"check"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("perfsheriff.yaml:2: treshold: unknown key"));
}

TEST_F(Check, ReportsEveryFailureAtOnce) {
  const FakeGitHub github;
  use_github(github);
  box.repo.git({"branch", "--move", "trunk"});
  const Captured result = box.run({"check", "--json"});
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
  const Captured result = box.run({"check"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("issues: write"));
  EXPECT_THAT(result.out + result.err, Not(HasSubstr(FakeGitHub::kToken)));
  EXPECT_EQ(github.state().count_requests("POST", "*"), 0U);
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
endif()
)"},
                                          {"tool.cc", "int main() { return 1; }\n"},
                                          {"bench.cc", R"(
#include <benchmark/benchmark.h>
void clobber(benchmark::State& state) { for (auto _ : state) benchmark::ClobberMemory(); }
BENCHMARK(clobber)->Iterations(1000);
)"}});
  EXPECT_THAT(history, HasSubstr("first:clobber"));
  EXPECT_THAT(history, HasSubstr("second:clobber"));
}

TEST_F(Init, MeasuresAGoModule) {
  SKIP_UNLESS(find_program("go"), "go");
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
  SKIP_UNLESS(find_program("cargo"), "cargo");
  // rustup would seek its toolchains in the sandbox's home.
  if (const auto ours = current_environment();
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
