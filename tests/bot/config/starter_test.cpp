#include "bot/config/starter.h"

#include "bot/config/config.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"
#include "tests/support/repo.h"

namespace perfsheriff {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

constexpr const char* kGoBenchmark = "func BenchmarkSort(b *testing.B) {}\n";
constexpr const char* kPytestBenchmark = "def test_sort(benchmark):\n    benchmark(sorted, [])\n";

class ConfigStarter : public ::testing::Test {
 protected:
  Config start(decltype(TestCommit::files) files) {
    repo.commit({.files = std::move(files)});
    return start_in(repo.path());
  }

  Config start_in(const std::filesystem::path& directory) {
    const StarterConfig starter = make_starter_config(directory);
    notes = join(starter.notes, " ");
    return parse_config(starter.text, directory / "perfsheriff.yaml");
  }

  static const Workload& workload_of(const Config& config) {
    return config.suites.at(0).workloads.at(0);
  }

  Scratch scratch;
  TestRepo repo{scratch / "it's mine"};
  std::string notes;
};

TEST_F(ConfigStarter, TurnsOnACMakeProjectsOwnBenchmarkOptions) {
  const Config config = start({{"CMakeLists.txt",
                                "option(APP_BUILD_BENCHMARKS \"\" OFF)\n"
                                "option(APP_USE_SYSTEM_BENCHMARK \"\" OFF)\n"
                                "option(APP_WORKBENCH \"\" OFF)\n"},
                               {"bench/CMakeLists.txt", "add_executable(a a.cc)\n"},
                               {"bench/a.cc", "#include <benchmark/benchmark.h>\n"}});
  EXPECT_THAT(config.project.recipe.command, HasSubstr("\nfi\ncmake "));
  EXPECT_THAT(config.project.recipe.command, HasSubstr("=OFF -DAPP_BUILD_BENCHMARKS=ON\n"));
}

TEST_F(ConfigStarter, LeavesOffTheCMakeOptionsThatSelectVariantsOfTheBenchmarks) {
  const auto options_among = [&](const std::vector<std::string>& names) {
    std::string lists = "project(app CXX)\n";
    for (const std::string& name : names) lists += "option(" + name + " \"\" OFF)\n";
    const Config config =
        start({{"CMakeLists.txt", lists}, {"a.cc", "#include <benchmark/benchmark.h>\n"}});
    const std::string& script = config.project.recipe.command;
    const std::size_t start = script.find("=OFF") + 4;
    return script.substr(start, script.find('\n', start) - start);
  };
  EXPECT_EQ(options_among({"WITH_BENCHMARKS", "WITH_BENCHMARK_APPS", "BUILD_ALT_BENCH"}),
            " -DWITH_BENCHMARKS=ON");
  EXPECT_EQ(options_among({"BUILD_APP_BENCHMARKS", "APP_BENCH_WITH_LTO"}),
            " -DBUILD_APP_BENCHMARKS=ON");
  EXPECT_EQ(options_among({"APP_BENCHMARKS_ENABLE", "APP_BENCHMARK_LARGE"}),
            " -DAPP_BENCHMARKS_ENABLE=ON");
  EXPECT_EQ(options_among({"APP_BUILD_BENCHMARK_TESTS"}), " -DAPP_BUILD_BENCHMARK_TESTS=ON");
  EXPECT_EQ(options_among({"${PROJECT_NAME}_BENCH", "APP_WORKBENCH"}), " -Dapp_BENCH=ON");
  EXPECT_EQ(options_among({"\n  APP_BUILD_BENCHMARKS"}), " -DAPP_BUILD_BENCHMARKS=ON");
  EXPECT_EQ(options_among({"APP_BUILD_GBENCH"}), " -DAPP_BUILD_GBENCH=ON");
  EXPECT_EQ(options_among({"BENCHMARK_ENABLE_LTO", "APP_NO_BENCH"}), "");
}

TEST_F(ConfigStarter, TellsDependencyGroupsFromExtrasAndFromOtherTables) {
  const Config config = start({{"pyproject.toml",
                                "[project]\r\n"
                                "[project.optional-dependencies]  # Installed by name.\r\n"
                                "\"benchmarking\" = [\r\n  \"psutil\",\r\n]\r\n"
                                "compare = []\r\ndocs = []\r\n"
                                "[dependency-groups]\r\ntests = []\r\nlint = []\r\n"
                                "[tool.other]\r\nbench = []\r\n"},
                               {"tox.ini",
                                "[testenv:speed]\nextras = benchmarking, compare\n"
                                "[testenv:docs]\nextras = docs\n"},
                               {"test_speed.py", kPytestBenchmark}});
  EXPECT_THAT(config.project.recipe.command,
              HasSubstr("pytest-benchmark --group tests -e '.[benchmarking,compare]'\n"));
}

TEST_F(ConfigStarter, TurnsOffCoverageAndParallelTestsWhereTheProjectTurnsThemOn) {
  Config config = start({{"tox.ini", "[testenv]\ncommands = pytest --cov -n auto\n"},
                         {"test_speed.py", kPytestBenchmark}});
  EXPECT_THAT(workload_of(config).command, Not(HasSubstr("--no-cov")));
  config =
      start({{"pytest.ini", "[pytest]\naddopts = --cov=app\n  -n auto\n  -m 'not benchmark'\n"}});
  EXPECT_THAT(workload_of(config).command, HasSubstr(" --no-cov -n0 -m '' "));
  EXPECT_THAT(config.project.recipe.command, HasSubstr(" pytest-cov pytest-xdist"));
}

TEST_F(ConfigStarter, InstallsTheDevGroupOnlyWhereNoneIsNamedForTestsOrBenchmarks) {
  const std::string groups = "[project]\n[dependency-groups]\ndev = []\n";
  Config config =
      start({{"pyproject.toml", groups},
             {"test_a.py", "def test_a(benchmark):\n    assert benchmark(int) == 0\n"}});
  EXPECT_THAT(config.project.recipe.command, HasSubstr("pytest-benchmark --group dev -e .\n"));
  config = start({{"pyproject.toml", groups + "test = []\n"}});
  EXPECT_THAT(config.project.recipe.command, HasSubstr("pytest-benchmark --group test -e .\n"));
}

TEST_F(ConfigStarter, NamesTheBenchmarksOwnFilesAsSources) {
  const std::string benchmark = "#include <benchmark/benchmark.h>\n";
  const Config config = start({{"lib/CMakeLists.txt", "add_executable(a a.cc)\n"},
                               {"lib/benchmarks/micro/a.cc", benchmark},
                               {"lib/src/sort_speed.cc", benchmark},
                               {"lib/src/sort.cc", ""},
                               {"go.mod", ""},
                               {"sort_test.go", kGoBenchmark}});
  EXPECT_THAT(config.suites.at(0).sources,
              ElementsAre("lib/benchmarks/*", "lib/src/sort_speed.cc"));
  EXPECT_THAT(config.suites.at(1).sources, ElementsAre("*_test.go", "*testdata/*"));
}

TEST_F(ConfigStarter, NamesTheBinariesAndPassesTheLayoutSeedToTheLinker) {
  const Config config = start({{"lib/CMakeLists.txt", "add_executable(a a.cc)\n"},
                               {"lib/a.cc", "#include <benchmark/benchmark.h>\n"},
                               {"Cargo.toml", "[package]\n"},
                               {"benches/b.rs", "criterion_main!(all);\n"}});
  const auto shuffles = HasSubstr("--shuffle-sections=.text*=$PERFSHERIFF_LAYOUT_SEED");
  const SuiteConfig& cmake = config.suites.at(0);
  EXPECT_THAT(cmake.workloads.at(0).binaries, ElementsAre("lib/build-release/*"));
  EXPECT_THAT(cmake.recipe.command, shuffles);
  const SuiteConfig& cargo = config.suites.at(1);
  EXPECT_THAT(cargo.workloads.at(0).binaries, ElementsAre("target/release/deps/*"));
  EXPECT_THAT(cargo.recipe.command, shuffles);
  EXPECT_THAT(cargo.workloads.at(0).command, shuffles);
}

TEST_F(ConfigStarter, FiltersCriterionAndRustsOwnHarnessButNotBothAtOnce) {
  Config config = start({{"Cargo.toml", "[workspace]\n"},
                         {"a/Cargo.toml", "[package]\n"},
                         {"a/benches/b.rs", "criterion_main!(all);\n"}});
  EXPECT_THAT(workload_of(config).command,
              EndsWith("\ncargo bench --workspace --no-fail-fast -- \"$PERFSHERIFF_FILTER\"\n"));
  config = start({{"a/benches/c.rs", "#[bench]\n"}});
  EXPECT_THAT(workload_of(config).command,
              EndsWith("\nRUSTC_BOOTSTRAP=1 cargo bench --workspace --no-fail-fast\n"));
  config = start({{"a/benches/b.rs", std::nullopt}});
  EXPECT_THAT(workload_of(config).command, EndsWith(" -- --exact \"${tests[@]}\"\n"));
}

TEST_F(ConfigStarter, InstallsAPythonPackageWithItsTestExtras) {
  const Config config =
      start({{"pyproject.toml",
              "[project]\n[project.optional-dependencies]\ntest = [\"x\"]\ndocs = []\n"},
             {"requirements.txt", "y\n"},
             {"tests/test_speed.py", kPytestBenchmark},
             {"perf/bench_io.py", kPytestBenchmark}});
  EXPECT_TRUE(config.project.recipe.venv);
  EXPECT_THAT(config.project.recipe.command, HasSubstr("-r requirements.txt -e '.[test]'\n"));
  EXPECT_THAT(workload_of(config).command, EndsWith("./perf/bench_io.py ./tests\n"));
}

TEST_F(ConfigStarter, GivesEachLanguageASuiteInItsOwnDirectoryAndLeavesOthersCodeOut) {
  const Config config = start({{"go $(x)/go.mod", "module a\n"},
                               {"go $(x)/sort/a_test.go", kGoBenchmark},
                               {"test_speed.py", kPytestBenchmark},
                               {"CMakeLists.txt", "add_test(a)\n"},
                               {"third_party/x/a.cc", "#include <benchmark/benchmark.h>\n"}});
  ASSERT_EQ(config.suites.size(), 2U);
  EXPECT_THAT(config.suites[0].recipe.command, StartsWith("cd ./'go $(x)'\ngo test"));
  EXPECT_THAT(config.suites[1].recipe.command, StartsWith("pip install"));
  EXPECT_EQ(notes, "Found Go benchmarks. Found pytest benchmarks.");
}

TEST_F(ConfigStarter, TimesTheTestsOfAProjectWithoutBenchmarks) {
  EXPECT_EQ(workload_of(start({{"go.mod", "module a\n"}})).format, "wall");
  EXPECT_THAT(notes, HasSubstr("Go tests are timed"));
}

TEST_F(ConfigStarter, SaysWhenItRecognisesNothing) {
  EXPECT_THAT([&] { start({{"README", "Hello\n"}}); },
              testing::ThrowsMessage<Error>(HasSubstr("the placeholder that `init` wrote")));
  EXPECT_THAT(notes, HasSubstr("Fill in `build` and `run`"));
}

TEST_F(ConfigStarter, ReadsARepositoryBeforeItsFirstCommit) {
  scratch.write("it's mine/go.mod", "module a\n");
  scratch.write("it's mine/a_test.go", kGoBenchmark);
  EXPECT_THAT(workload_of(start_in(repo.path())).command, HasSubstr("-bench"));
  EXPECT_THAT(notes, HasSubstr("commit to git first"));
}

TEST_F(ConfigStarter, WatchesTheDefaultBranchFromAnyDirectory) {
  repo.commit({.files = {{"go.mod", "module a\n"}}});
  repo.git({"switch", "--create", "it's#1"});
  const Config config = start_in(repo.path() / "ci/perf");
  EXPECT_EQ(config.project.repo, repo.path());
  EXPECT_EQ(config.project.branch, "it's#1");
  repo.git({"symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"});
  EXPECT_EQ(start_in(repo.path()).project.branch, "main");
}

}  // namespace
}  // namespace perfsheriff
