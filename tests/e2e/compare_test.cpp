// `compare`, `import` and `export`, as a user runs them.
#include "core/base/files.h"
#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using Arguments = std::vector<std::string>;

// Each row of `compare --json` as "NAME VERDICT PERCENT".
std::vector<std::string> verdicts_in(const std::string& output) {
  std::vector<std::string> rows;
  const Json json = parse_json(output, "the output");
  for (const Json& row : json.at("rows")) {
    const Json& change = row.at("change_pct");
    rows.push_back(fmt::format(
        "{} {}{}", row.at("name").get<std::string>(), row.at("verdict").get<std::string>(),
        change.is_null() ? "" : fmt::format(" {:+.0f}", change.get<double>())));
  }
  return rows;
}

class CompareFiles : public testing::Test {
 protected:
  process::CommandResult compare(const std::string& before, const std::string& after,
                                 Arguments more = {}) const {
    box.scratch.write("old", before);
    box.scratch.write("new", after);
    more.insert(more.begin(), {"compare", "old", "new"});
    return box.run(more);
  }

  Sandbox box;
};

TEST_F(CompareFiles, TheTableIsAlignedAndWorstFirst) {
  const process::CommandResult result =
      compare("same,1,ms\nfaster,100,ns/op\nsort,900,us\nrate,100,ops/s\ngone,1,s\nbreaks,2,s\n",
              "same,1,ms\nfaster,50,ns/op\nsort,1.1,ms\nrate,50,ops/s\nfresh,1,s\nbreaks,failed\n");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, R"(old: old
new: new

benchmark              old      new        change  verdict
breaks              2.00 s   failed                failed: fails in the new build: failed
rate [throughput]   100 /s  50.0 /s  50.0% slower  regressed
sort                900 µs  1.10 ms  22.2% slower  regressed
faster              100 ns  50.0 ns  50.0% faster  improved
same               1.00 ms  1.00 ms     no change  unchanged
gone                1.00 s        -                removed
fresh                    -   1.00 s                added

1 failed, 2 regressed, 1 improved, 1 unchanged, 1 removed, 1 added. Geometric mean: 5.1% worse.
)");
}

TEST_F(CompareFiles, ZeroHasNoPercentageAndOtherUnitsNoComparison) {
  const std::string before = "still,0,allocs\ngrows,0,allocs\nodd,5,MB\nsort,10,s\n";
  const std::string after = "still,0,allocs\ngrows,3,allocs\nodd,5,ms\nsort,12,s\n";
  const std::string json = compare(before, after, {"--json"}).out;
  EXPECT_THAT(verdicts_in(json), ElementsAre("grows regressed", "sort regressed +20",
                                             "still unchanged", "odd incomparable"));
  EXPECT_THAT(json, HasSubstr("\"geomean_pct\":20.0"));
  EXPECT_THAT(json, HasSubstr("\"change_pct\":20.0,\"interval_pct\":null"));
  EXPECT_THAT(compare(before, after).out, HasSubstr("+3 allocs"));
}

TEST_F(CompareFiles, SamplesGiveOneStatisticAndAnInterval) {
  EXPECT_THAT(verdicts_in(compare("a,10\na,5\n", "a,5\na,10\n", {"--json"}).out),
              ElementsAre("a unchanged +0"));
  EXPECT_THAT(compare("a,10\na,10.1\na,9.9\n", "a,12\na,12.1\na,11.9\n").out,
              HasSubstr("20.0% slower  +16."));
}

TEST_F(CompareFiles, CheckFailsOnWhatIsWorseOrNewlyBroken) {
  const std::string header = "dev,name,batch_size,accuracy\n";
  EXPECT_EQ(compare("a,10\n", "a,11\n", {"--check"}).status, 1);
  EXPECT_EQ(compare("a,10\n", "a,11\n", {"--check", "--threshold", "15%"}).status, 0);
  EXPECT_EQ(compare("a,10\nb,1\n", "a,11\nb,1\n", {"--check", "--tests", "b"}).status, 0);
  EXPECT_EQ(compare("a,10\n", "a,5\n", {"--check"}).status, 0);
  EXPECT_EQ(
      compare(header + "cpu,m,1,pass\n", header + "cpu,m,1,fail_accuracy\n", {"--check"}).status,
      1);
  EXPECT_EQ(compare("a,1\nb,failed\n", "a,1\nb,failed\n", {"--check"}).status, 0);
}

TEST_F(CompareFiles, NothingToCompareNeverPasses) {
  EXPECT_EQ(compare("a,1\n", "a,1\n", {"--check", "--tests", "b"}).status, 2);
  EXPECT_EQ(compare("a,1\n", figures({}), {"--check"}).status, 2);
  EXPECT_THAT(box.run({"compare", "old", "nwe"}).err, HasSubstr("nwe: cannot be read"));
  EXPECT_THAT(box.run({"compare", "lod", "nwe"}).err,
              HasSubstr("neither 'lod' nor 'nwe' is a file"));
}

TEST_F(CompareFiles, CheckFailsWhenNothingPairsUp) {
  const process::CommandResult result = compare("parse,5\n", "emit,50\n", {"--check"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("no benchmark could be compared"));
  EXPECT_EQ(compare("a,5,MB\n", "a,5,ms\n", {"--check"}).status, 2);
}

TEST_F(CompareFiles, AWideIntervalIsNeverUnchanged) {
  EXPECT_THAT(verdicts_in(compare("a,5\na,10\na,15\nb,10\nb,10.01\nb,10.02\n",
                                  "a,4\na,10\na,17\nb,10.4\nb,10.41\nb,10.42\n", {"--json"})
                              .out),
              ElementsAre("a inconclusive +0", "b unchanged +4"));
}

TEST_F(CompareFiles, AnUnknownDirectionGetsNoVerdictUntilARuleGivesIt) {
  const process::CommandResult result = compare("a,10,widgets\n", "a,20,widgets\n", {"--json"});
  EXPECT_THAT(verdicts_in(result.out), ElementsAre("a incomparable +100"));
  EXPECT_THAT(result.err, HasSubstr("the unit 'widgets' is not recognised"));
  box.configure("rules: [{tests: a, better: higher}]");
  EXPECT_THAT(verdicts_in(compare("a,10,widgets\n", "a,20,widgets\n", {"--json"}).out),
              ElementsAre("a improved +100"));
}

TEST_F(CompareFiles, RowsPairByIdentityAndOtherSettingsAreFlagged) {
  const std::string header = "name,threads,value\n";
  EXPECT_THAT(verdicts_in(compare(header + "a,1,8\na,4,2\n", header + "a,4,3\n", {"--json"}).out),
              ElementsAre("a threads=4 regressed +50", "a threads=1 removed"));
  EXPECT_THAT(compare(header + "a,1,8\n", header + "a,4,2\n").err,
              HasSubstr("'threads=1' in the old file, 'threads=4' in the new"));
  const auto on = [](std::string_view gpu) {
    return fmt::format(R"({{"environment": {{"gpu": "{0}", "date": "{0}"}},)"
                       R"("measurements": [{{"name": "a", "value": 1}}]}})",
                       gpu);
  };
  EXPECT_THAT(
      compare(on("A"), on("B"), {"--json"}).out,
      HasSubstr(R"("warnings":["the files differ in gpu: 'A' in the old one, 'B' in the new"])"));
}

TEST_F(CompareFiles, AFilterMayNameAPackageThatIsNotShown) {
  const std::string results =
      "pkg: x/a\nBenchmarkA-4 1 5 ns/op\npkg: x/b\nBenchmarkB-4 1 5 ns/op\n";
  EXPECT_THAT(verdicts_in(compare(results, results, {"--json", "--tests", "BenchmarkA (x/a)"}).out),
              ElementsAre("BenchmarkA unchanged +0"));
}

TEST_F(CompareFiles, ADynamoRowOfZerosIsTheBatchSizeThatIsMissing) {
  const std::string first = "dev,name,batch_size,speedup\ncuda,net,8,1.5\n";
  EXPECT_THAT(
      verdicts_in(compare(first + "cuda,net,64,1.6\n", first + "cuda,net,0,0\n", {"--json"}).out),
      ElementsAre("net (batch 64) failed", "net (batch 8) unchanged +0"));
}

TEST_F(CompareFiles, RenamesAreFollowedByLikenessAndByGlobs) {
  const process::CommandResult likely =
      compare("parse_json,10\n", "parse_json_fast,13\n", {"--json"});
  EXPECT_THAT(verdicts_in(likely.out), ElementsAre("parse_json_fast regressed +30"));
  EXPECT_THAT(likely.err, HasSubstr("a likely rename"));
  box.configure(
      "rules: [{tests: 'new/*', renamed_from: 'old/*'}, {tests: c, renamed_from: 'x?z'}]");
  EXPECT_THAT(
      verdicts_in(compare("old/a,1\nold/b,1\nxyz,1\n", "new/a,9\nnew/b,1\nc,2\n", {"--json"}).out),
      ElementsAre("new/a regressed +800", "c regressed +100", "new/b unchanged +0"));
}

TEST_F(CompareFiles, ARuleJoinsARenamedBenchmark) {
  const std::string before = figures({{"sort(n=10)", 10}});
  const std::string after = figures({{"sort(n=10,workers=1)", 12}});
  EXPECT_THAT(verdicts_in(compare(before, after, {"--json"}).out),
              ElementsAre("sort(n=10) removed", "sort(n=10,workers=1) added"));
  box.configure("rules: [{tests: 'sort(n=10,workers=1)', renamed_from: 'sort(n=10)'}]");
  EXPECT_THAT(verdicts_in(compare(before, after, {"--json"}).out),
              ElementsAre("sort(n=10,workers=1) regressed +20"));
}

TEST_F(CompareFiles, NamesStayTextInMarkdownAndInATerminal) {
  const std::string results = figures({{"a|b<T>`@name #12\\u001b[2J", 1}});
  EXPECT_THAT(compare(results, results, {"--markdown"}).out, HasSubstr("| ``a\\|b<T>`@name #12"));
  EXPECT_THAT(compare(results, results).out, HasSubstr("a|b<T>`@name #12\\x1b[2J"));
}

TEST_F(CompareFiles, MarkdownOfThousandsOfRowsFitsAComment) {
  std::string before;
  std::string after;
  for (int i = 0; i < 5000; ++i) {
    before += fmt::format("test{},100\n", i);
    after += fmt::format("test{},{}\n", i, 200 + i);
  }
  const std::string markdown = compare(before, after, {"--markdown"}).out;
  EXPECT_LT(markdown.size(), 65'536);
  EXPECT_THAT(markdown, HasSubstr("test4999"));
  EXPECT_THAT(markdown, HasSubstr("more series"));
}

TEST_F(CompareFiles, TwoFilesOfOneCommitGetAWarning) {
  const std::string results =
      R"({"name": "cpu", "environ": {"pytorch_git_version": "0123abc"}, "metrics": {"latency": 1}})";
  const process::CommandResult result = compare(results, results, {"--json"});
  EXPECT_THAT(result.err, HasSubstr("the same commit, 0123abc"));
  EXPECT_THAT(verdicts_in(result.out), ElementsAre("latency unchanged +0"));
}

TEST(CompareCommits, NamesHoldNoBuildDirectoryAndFollowALikelyRename) {
  Sandbox box;
  const std::string tool = "echo \"$PERFSHERIFF_PREFIX/bin/tool,1\"\n";
  box.repo.commit({.files = {{"bench.sh", tool + "echo parse_json,10\n"}}});
  box.repo.commit({.files = {{"bench.sh", tool + "echo parseJson,13\n"}}});
  box.configure("suites: [{name: ops, run: sh bench.sh}]");
  EXPECT_THAT(verdicts_in(box.ok({"compare", "HEAD~1", "HEAD", "--json"})),
              ElementsAre("parseJson regressed +30", "$PERFSHERIFF_PREFIX/bin/tool unchanged +0"));
}

TEST(CompareCommits, RunsTheSuitesOrAScriptOnBoth) {
  Sandbox box;
  box.repo.commit({.files = {{"figures.json", figures({{"a", 10}, {"b", 10}})}, {"own", "c,2\n"}}});
  box.repo.commit({.files = {{"figures.json", figures({{"a", 12}, {"b", 10}})}, {"own", "c,1\n"}}});
  EXPECT_THAT(verdicts_in(box.ok(
                  {"compare", "HEAD~1", "HEAD", "--repo", "repo", "--run", "cat own", "--json"})),
              ElementsAre("c improved -50"));
  box.configure();
  const process::CommandResult result = box.run({"compare", "main~1", "main", "--check", "--json"});
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_THAT(verdicts_in(result.out), ElementsAre("a regressed +20", "b unchanged +0"));
  const process::CommandResult broken =
      box.run({"compare", "main~1", "main", "--check", "--build", "false"});
  EXPECT_EQ(broken.status, 3);
  EXPECT_THAT(broken.err, HasSubstr("did not build"));
}

// The names of the benchmarks that a suite's real harness reported on both sides.
std::vector<std::string> names_measured(Sandbox& box, const std::string& command) {
  box.configure(
      fmt::format("threshold: 1000%\nsuites:\n  - name: real\n    run: |\n      {}", command));
  box.ok({"serve", "--once"});
  std::vector<std::string> names;
  for (const Json& point : parse_json(box.ok({"export", "--json"}), "the export")) {
    if (point.at("name") == "(suite)" || point.at("metric") == "time_tail") continue;
    EXPECT_EQ(point.at("unit"), "s");
    EXPECT_GT(point.at("value").get<double>(), 0);
    names.push_back(point.at("name").get<std::string>());
  }
  return names;
}

TEST(RealHarness, GoogleBenchmarkGoesThroughASuite) {
  Sandbox box;
  box.repo.commit();
  const fs::path kernels = program_directory() / "perfsheriff-kernels";
  EXPECT_THAT(names_measured(
                  box, fmt::format("'{}' --benchmark_filter=canary/compute --benchmark_format=json "
                                   "--benchmark_repetitions=2",
                                   kernels.string())),
              ElementsAre("canary/compute/manual_time"));
}

TEST(RealHarness, HyperfineGoesThroughASuite) {
  SKIP_UNLESS(process::find_program("hyperfine"), "hyperfine");
  Sandbox box;
  box.repo.commit();
  EXPECT_THAT(names_measured(
                  box, "hyperfine -N --runs 3 --export-json \"$PERFSHERIFF_OUTPUT\" 'sleep 0.01'"),
              ElementsAre("sleep 0.01"));
}

TEST(RealHarness, PytestBenchmarkGoesThroughASuite) {
  std::string python;
  for (const char* name : {"python3", "/usr/bin/python3"}) {
    if (process::find_program(name) &&
        process::capture({{name, "-c", "import pytest_benchmark"}}).status == 0)
      python = name;
  }
  SKIP_UNLESS(!python.empty(), "pytest-benchmark");
  Sandbox box;
  box.repo.commit(
      {.files = {{"test_sum.py", "def test_sum(benchmark):\n    benchmark(sum, range(99))\n"}}});
  EXPECT_THAT(
      names_measured(
          box,
          python + " -m pytest --benchmark-max-time=0.01 --benchmark-json=\"$PERFSHERIFF_OUTPUT\""),
      ElementsAre("test_sum"));
}

class Import : public testing::Test {
 protected:
  Import() {
    for (std::string& commit : commits) commit = box.repo.commit();
    box.configure();
  }

  // The exported points, as "COMMIT'S INDEX=VALUE".
  std::vector<std::string> points() const {
    std::vector<std::string> found;
    for (const Json& point : parse_json(box.ok({"export", "--json"}), "the export")) {
      const auto index =
          std::ranges::find(commits, point.at("commit").get<std::string>()) - commits.begin();
      found.push_back(fmt::format("{}={}", index, dump_json(point.at("value"))));
    }
    return found;
  }

  Sandbox box;
  std::array<std::string, 3> commits;
};

TEST_F(Import, PointsAreInTheOrderOfAncestryAndAreReplaced) {
  for (const auto& [index, value] : {std::pair(2U, 9), {0U, 1}, {2U, 3}}) {
    box.scratch.write("a.csv", fmt::format("=sum(A1),{},ms\n", value));
    box.ok(
        {"import", "a.csv", "--commit", commits[index], "--suite", "ops", "--axis", "mode=eval"});
  }
  EXPECT_THAT(points(), ElementsAre("0=0.001", "2=0.003"));
  EXPECT_THAT(
      box.ok({"export"}),
      HasSubstr(fmt::format("\n\"'=sum(A1) [time, ops, mode=eval, imported]\",{},0.001,s,lower,ok,"
                            "'=sum(A1),time,ops,mode=eval,imported,\n",
                            commits[0])));
}

TEST_F(Import, ADirectoryNamesItsCommitsInFilesOrInTheirPaths) {
  box.scratch.write(fmt::format("past/20240101-{}.json", commits[0].substr(0, 8)),
                    figures({{"a", 1}}));
  box.scratch.write(fmt::format("past/{}/first.csv", commits[1]), "a,2\n");
  box.scratch.write(fmt::format("past/{}/second.csv", commits[1]), "a,4\n");
  box.scratch.write(
      "past/last.json",
      fmt::format(R"({{"commit": "{}", "measurements": [{{"name": "a", "value": 5}}]}})",
                  commits[2]));
  box.scratch.write("past/README.md", "Our results.\n");
  box.scratch.write("past/lost.json", figures({{"a", 9}}));
  EXPECT_EQ(box.ok({"import", "past", "--suite", "ops", "--json"}),
            "{\"commits\":3,\"points\":3,\"skipped\":1}\n");
  EXPECT_THAT(points(), ElementsAre("0=1.0", "1=3.0", "2=5.0"));
  box.scratch.write("history.csv", box.ok({"export"}));
  EXPECT_EQ(box.run({"detect", "history.csv"}).status, 0);
}

TEST_F(Import, OneBrokenFileImportsNothing) {
  box.scratch.write(fmt::format("past/a-{}.json", commits[0]), figures({{"a", 1}}));
  box.scratch.write(fmt::format("past/b-{}.json", commits[1]), figures({{"a", 1}}).substr(0, 40));
  const process::CommandResult result = box.run({"import", "past", "--suite", "ops"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("cut off"));
  EXPECT_THAT(points(), IsEmpty());
}

TEST_F(Import, DataJsBringsItsSuitesCommitsAndDirections) {
  const auto run = [](const std::string& commit, int value) {
    return fmt::format(R"({{"commit": {{"id": "{}"}}, "tool": "customBiggerIsBetter",
                           "benches": [{{"name": "free", "unit": "kB", "value": {}}}]}})",
                       commit, value);
  };
  box.scratch.write(
      "data.js", fmt::format(R"(window.BENCHMARK_DATA = {{"entries": {{"Mine": [{}, {}, {}]}}}})",
                             run(commits[1], 2), run(std::string(40, 'f'), 9), run(commits[0], 1)));
  box.ok({"import", "data.js"});
  EXPECT_THAT(points(), ElementsAre("0=1000.0", "1=2000.0"));
  EXPECT_THAT(box.ok({"export"}), HasSubstr(",B,higher,ok,free,memory,Mine,"));
}

TEST_F(Import, RefusesANameThatLooksMistyped) {
  box.configure("suites: [{name: models, run: cat figures.json, matrix: {mode: [eval, fp32]}}]");
  box.scratch.write("a.csv", "a,1\n");
  const auto complaint = [&](const std::string& suite, const std::string& axis) {
    return box.run({"import", "a.csv", "--commit", "main", "--suite", suite, "--axis", axis}).err;
  };
  EXPECT_THAT(complaint("modles", "mode=eval"), HasSubstr("slip for 'models'"));
  EXPECT_THAT(complaint("models", "mdoe=eval"), HasSubstr("slip for 'mode'"));
  EXPECT_THAT(complaint("models", "mode=evl"), HasSubstr("slip for 'eval'"));
  EXPECT_THAT(complaint("models", "batch=1"), HasSubstr("has no axis 'batch'"));
  EXPECT_THAT(points(), IsEmpty());
  box.ok({"import", "a.csv", "--commit", "main", "--suite", "models", "--axis", "mode=fp16"});
  box.ok({"import", "a.csv", "--commit", "main", "--suite", "kernels", "--axis", "batch=1"});
}

TEST_F(Import, AStepInItIsNeverFiledButOneAfterItIs) {
  const auto take = [&](double seconds) {
    return box.repo.commit({.files = {{"figures.json", figures({{"a", seconds}})}}});
  };
  for (const double seconds : {10.0, 10.1, 10.0, 13.0}) {
    box.scratch.write(fmt::format("past/{}.json", take(seconds)), figures({{"a", seconds}}));
  }
  box.ok({"import", "past", "--suite", "ops", "--testbed", "local"});
  box.repo.commit();
  box.ok({"serve", "--once"});
  EXPECT_EQ(box.ok({"cases"}), "No cases.\n");
  take(20);
  box.ok({"serve", "--once"});
  EXPECT_THAT(box.ok({"cases"}), HasSubstr("53.8% slower"));
}

TEST_F(Import, SaysWhatIsMissing) {
  box.scratch.write("a.csv", "a,1\n");
  EXPECT_THAT(box.run({"import", "a.csv", "--suite", "ops"}).err, HasSubstr("--commit"));
  EXPECT_THAT(box.run({"import", "a.csv", "--commit", "main"}).err, HasSubstr("--suite"));
  EXPECT_EQ(box.run({"import", "a.csv", "--suite", "ops", "--commit", "nowhere"}).status, 2);
}

}  // namespace
}  // namespace perfsheriff
