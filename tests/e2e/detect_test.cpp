// `detect` and `backfill`, as people run them.

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;

class Detect : public ::testing::Test {
 protected:
  Json changes_in(std::string_view csv, std::vector<std::string> arguments = {}) const {
    box.scratch.write("history.csv", csv);
    arguments.insert(arguments.begin(), {"detect", "history.csv", "--json"});
    return parse_json(box.ok(std::move(arguments)), "output")["changes"];
  }

  std::string refusal_of(std::string_view csv) const {
    box.scratch.write("history.csv", csv);
    const process::CommandResult run = box.run({"detect", "history.csv"});
    EXPECT_EQ(run.status, 2);
    return run.err;
  }

  std::string commit(double seconds) {
    return box.repo.commit({.files = {{"figures.json", figures({{"sort", seconds}})},
                                      {"n", std::to_string(++commits)}}});
  }

  Json json_of(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    return parse_json(box.ok(std::move(arguments)), "output");
  }

  Sandbox box;
  int commits = 0;
};

constexpr std::string_view kHistory =
    "series,commit,value\n"
    "a,c0,10.0\na,c1,10.1\na,c2,\na,c3,9.9\na,c4,10.0\na,c5,NaN\na,c6,10.1\n"
    "a,c7,12.0\na,c8,12.1\na,c9,11.9\na,c10,12.0\n";

TEST_F(Detect, ReadsACsvWithGapsAndNeedsNoConfiguration) {
  const Json changes = changes_in(kHistory);
  ASSERT_THAT(changes, SizeIs(1));
  EXPECT_EQ(changes[0]["index"], 7);
  EXPECT_EQ(changes[0]["commit"], "c7");
  EXPECT_NEAR(changes[0]["change_pct"].get<double>(), 20, 0.01);
  EXPECT_EQ(changes_in(kHistory, {"--replay"}).at(0)["detected_at"], 9);
  EXPECT_THAT(changes_in(kHistory, {"--threshold", "25%"}), IsEmpty());
  EXPECT_THAT(box.ok({"detect", "history.csv"}), HasSubstr("regressed       ▂▂·▂▂·▂▇▇▇▇\n"));
}

TEST_F(Detect, TakesUnitsAndDirectionsFromASpreadsheet) {
  const Json changes = changes_in(
      "Nightly results\r\n\r\nSeries;Value;Unit\r\n"
      "t;900;us\r\nt;900;us\r\nt;900;us\r\nt;1,1;ms\r\n"
      "r;100;ops/s\r\nr;100;ops/s\r\nr;100;ops/s\r\nr;150;ops/s\r\n");
  ASSERT_THAT(changes, SizeIs(2));
  EXPECT_NEAR(changes[0]["change_pct"].get<double>(), 22.2, 0.1);
  EXPECT_EQ(changes[0]["verdict"], "regressed");
  EXPECT_EQ(changes[1]["verdict"], "improved");
}

TEST_F(Detect, ReadsNamesAsConvertDoes) {
  const Json changes = changes_in(
      "series,value\nthroughput,10\nthroughput,10\nthroughput,10\nthroughput,7\n"
      "load_ms,10\nload_ms,10\nload_ms,10\nload_ms,20\n");
  ASSERT_THAT(changes, SizeIs(2));
  EXPECT_EQ(changes[0]["verdict"], "regressed");
  EXPECT_EQ(changes[1]["new"], 0.02);
}

TEST_F(Detect, PutsADatedHistoryInOrder) {
  for (const auto& dates : std::vector<std::array<std::string, 4>>{
           {"2026-03-02", "2026-03-02", "2026-03-01", "2026-02-28"},
           {"2026-03-02T01:00:00Z", "2026-03-02T02:00:00.5+02:00", "2026-03-01 09:00",
            "2026-02-28"},
           {"02.03.2026", "01.03.2026", "28.02.2026", "27.02.2026"},
           {"\"Mar 2, 2026\"", "\"Mar 1, 2026\"", "\"Feb 28, 2026\"", "\"Feb 27, 2026\""},
           {"1000000003", "1000000002", "999999999", "999999998"}}) {
    const Json changes = changes_in(
        fmt::format("date,series,commit,value\n{},a,d,13\n{},a,c,10\n{},a,b,10\n{},a,a,10\n",
                    dates[0], dates[1], dates[2], dates[3]));
    ASSERT_THAT(changes, SizeIs(1)) << dates[0];
    EXPECT_EQ(changes[0]["commit"], "d") << dates[0];
  }
  EXPECT_THAT(refusal_of("date,series,value\n01/02/2026,a,1\n02/01/2026,a,1\n"),
              HasSubstr("whether the day or the month comes first"));
}

TEST_F(Detect, KeepsParametersApartAndPassesOverWhatDescribesACommit) {
  std::string csv = "series,commit,author,threads,value\n";
  for (int i = 0; i < 6; ++i) {
    csv += fmt::format("a,c{0},p{0},1,80\na,c{0},p{0},16,{1}\n", i, i < 3 ? 7 : 21);
  }
  const Json changes = changes_in(csv);
  ASSERT_THAT(changes, SizeIs(1));
  EXPECT_EQ(changes[0]["series"], "a threads=16");
}

TEST_F(Detect, ImportNeverPoolsTwoEnvironments) {
  box.configure();
  const auto write = [&](const std::string& file, const std::string& sha, int python) {
    box.scratch.write(file, fmt::format(R"({{"commit_hash": "{0}", "env_name": "py{1}", "params": )"
                                        R"({{"python": "{1}"}}, "results": {{"time_a": {1}}}}})",
                                        sha, python));
  };
  std::string sha;
  for (int night = 0; night < 8; ++night) {
    sha = commit(1);
    if (night < 5) write(fmt::format("asv/{}-2.json", night), sha, 2);
    if (night > 3) write(fmt::format("asv/{}-3.json", night), sha, 3);
  }
  box.ok({"import", "asv", "--suite", "asv"});
  EXPECT_THAT(json_of({"detect"})["changes"], IsEmpty());
  EXPECT_THAT(json_of({"export", "--tests", "time_a (py3)"}), SizeIs(4));

  for (const char* gpu : {"A", "B"}) {
    box.scratch.write(fmt::format("runs/{}.json", gpu),
                      fmt::format(R"({{"commit": "{}", "environment": {{"gpu": "{}"}},)"
                                  R"("measurements": [{{"name": "a", "value": 1}}]}})",
                                  sha, gpu));
  }
  EXPECT_THAT(box.run({"import", "runs", "--suite", "ops"}).err,
              HasSubstr("its gpu is 'B', and not 'A'"));
}

TEST_F(Detect, RefusesWhatItCannotReadAndSaysWhere) {
  EXPECT_THAT(refusal_of("series,value\na,1\na,fast\n"), HasSubstr("history.csv:3: the value"));
  EXPECT_THAT(refusal_of("series,value,unit\na,5,MB\na,5,ms\n"), HasSubstr("history.csv:3:"));
  EXPECT_THAT(refusal_of("series,commit\na,1\n"), HasSubstr("value"));
  EXPECT_THAT(refusal_of("series,commit,value\na,c0,\n"), HasSubstr("there is no value"));
  EXPECT_EQ(box.run({"detect", "history.csv", "--threshold", "5"}).status, 2);
}

TEST_F(Detect, BackfilledHistoryIsShownAndNeverRaised) {
  box.configure();
  std::vector<std::string> shas;
  for (const double seconds : {10, 10, 10, 13, 13, 13}) shas.push_back(commit(seconds));
  EXPECT_THAT(json_of({"backfill", "--last", "50"})["builds"], SizeIs(6));
  EXPECT_EQ(json_of({"backfill", "--last", "2"})["builds"][1]["measured_now"], false);
  EXPECT_EQ(json_of({"detect"})["changes"].at(0)["commit"], shas[3]);

  commit(13);
  box.ok({"serve", "--once"});
  EXPECT_THAT(json_of({"cases"})["cases"], IsEmpty());
}

TEST_F(Detect, SeriesThatWereStoredWithoutAnIdentityGoOn) {
  box.configure();
  const auto night = [&](const std::string& output) {
    box.repo.commit({.files = {{"figures.json", output}}});
    box.ok({"serve", "--once"});
  };
  night(R"j({"measurements": [{"name": "BenchmarkSum (x/a)", "value": 1},
                              {"name": "test_io", "selector": "b.py::test_io", "value": 2}]})j");
  night(R"({"benchmarks": [{"name": "test_io", "fullname": "a.py::test_io", "stats": {"mean": 2}},
    {"name": "test_io", "fullname": "b.py::test_io", "stats": {"mean": 2}}]})"
        "\npkg: x/a\nBenchmarkSum-4 1 1e9 ns/op\n");
  std::vector<std::string> points;
  for (const Json& point : json_of({"export"})) {
    if (point["metric"] == "time") points.push_back(point["name"]);
  }
  EXPECT_THAT(points, ElementsAre("BenchmarkSum (x/a)", "BenchmarkSum (x/a)", "test_io", "test_io",
                                  "a.py::test_io"));
  EXPECT_THAT(json_of({"cases"})["cases"], IsEmpty());
}

TEST_F(Detect, ABackfillDoesNotSwallowARegressionThatTheDaemonHasYetToSee) {
  box.configure();
  commit(10);
  box.ok({"serve", "--once"});
  const std::string culprit = commit(13);
  commit(13);
  box.ok({"backfill", "--last", "3"});
  box.ok({"serve", "--once"});
  const Json cases = json_of({"cases"})["cases"];
  ASSERT_THAT(cases, SizeIs(1));
  EXPECT_EQ(cases[0]["culprit_commits"], Json::array({culprit}));
}

}  // namespace
}  // namespace perfsheriff
