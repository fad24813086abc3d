// The geometric mean and the runner's own series, as a user of `compare` and `bisect` sees them.
#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

class DerivedRows : public testing::Test {
 protected:
  // Twelve benchmarks at `level`, of which the first is at `first` times that.
  static std::string twelve(double level, double first = 1) {
    std::map<std::string, double> seconds;
    for (int index = 0; index < 12; ++index) seconds[fmt::format("op{}", index)] = level;
    seconds["op0"] *= first;
    return figures(seconds);
  }

  std::string commit(const std::string& results, int megabytes = 1) {
    return box.repo.commit({.files = {{"figures.json", results},
                                      {"size", fmt::format("{}M", megabytes)},
                                      {"serial", std::to_string(++serial_)}}});
  }

  void configure(std::string_view more = {}) const {
    box.configure(fmt::format(
        "suites: [{{name: ops, run: 'dd if=/dev/zero of=/dev/null bs=$(cat size) count=1; "
        "cat figures.json', {}}}]\n",
        more));
  }

  // "NAME METRIC VERDICT" for each row but those of unchanged benchmarks.
  std::vector<std::string> compare(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"compare", "--json"});
    const Json json = parse_json(box.ok(arguments), "the output");
    std::vector<std::string> rows;
    for (const Json& row : json.at("rows")) {
      const auto text = [&](const char* key) { return row.at(key).get<std::string>(); };
      if (text("verdict") == "unchanged" && text("name").starts_with("op")) continue;
      rows.push_back(fmt::format("{} {} {}", text("name"), text("metric"), text("verdict")));
    }
    return rows;
  }

  Sandbox box;

 private:
  int serial_ = 0;
};

TEST_F(DerivedRows, FilesHaveAMeanOnlyOnRequestAndNotBesideTheBenchmarkThatExplainsIt) {
  box.scratch.write("old", twelve(1));
  box.scratch.write("all", twelve(1.03));
  box.scratch.write("one", twelve(1, 2));
  EXPECT_THAT(compare({"old", "all"}), testing::IsEmpty());
  EXPECT_THAT(compare({"old", "all", "--geomean-threshold", "2%"}),
              ElementsAre("(geomean) time regressed"));
  EXPECT_THAT(compare({"old", "all", "--geomean-threshold", "4%"}),
              ElementsAre("(geomean) time unchanged"));
  EXPECT_THAT(compare({"old", "one", "--geomean-threshold", "2%"}),
              ElementsAre("op0 time regressed"));
  EXPECT_THAT(box.run({"compare", "old", "all", "--geomean-threshold", "2"}).err,
              HasSubstr("--geomean-threshold: '2' is not a threshold"));
}

TEST_F(DerivedRows, CommitsShowADefaultSeriesOnlyIfItMoved) {
  configure();
  const std::string base = commit(twelve(1));
  const std::string slower = commit(twelve(1.03), 5);
  EXPECT_THAT(compare({base, slower}), ElementsAre("(geomean) time regressed"));
  EXPECT_THAT(compare({base, slower, "--tests", "(geomean)"}),
              ElementsAre("(geomean) time regressed"));
  EXPECT_THAT(compare({base, slower, "--geomean-threshold", "off"}), testing::IsEmpty());
  EXPECT_THAT(compare({base, commit(twelve(1, 2), 50)}),
              ElementsAre("(suite) peak_memory regressed", "op0 time regressed"));
}

TEST_F(DerivedRows, AFewMegabytesAreNoRegressionWhicheverBuildRunsFirst) {
  configure();
  const std::string base = commit(twelve(1));
  for (int shuffle = 0; shuffle < 4; ++shuffle) {
    EXPECT_THAT(compare({base, commit(twelve(1), 13)}), testing::IsEmpty());
  }
}

TEST_F(DerivedRows, TheConfigurationChoosesTheSeries) {
  configure("measure: [binary_size], binaries: [size], geomean_threshold: off");
  EXPECT_THAT(compare({commit(twelve(1), 50), commit(twelve(1.03), 20)}),
              ElementsAre("(suite) binary_size unchanged"));
  configure("measure: [binary_size]");
  EXPECT_THAT(box.run({"check"}).status, 2);
  configure("measure: [memory]");
  const process::CommandResult refused = box.run({"compare", "HEAD~", "HEAD"});
  EXPECT_THAT(refused.err, HasSubstr("peak_memory"));
}

TEST_F(DerivedRows, ABisectionOfAllSeriesFindsAGrowthOfMemory) {
  configure();
  const std::string good = commit(twelve(1));
  commit(twelve(1), 3);
  const std::string culprit = commit(twelve(1), 50);
  const std::string bad = commit(twelve(1), 50);
  const Json found = parse_json(box.ok({"bisect", "--good", good, "--bad", bad, "--json"}), "it");
  ASSERT_EQ(found.at("culprits").size(), 1U);
  EXPECT_EQ(found.at("culprits").at(0).at("commits").at(0), culprit);
}

}  // namespace
}  // namespace perfsheriff
