// A suite's trend, from histories whose answer is known.

#include <cmath>
#include <map>

#include "bot/store/history.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "tests/support/big_store.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff::store {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

class Trend : public ::testing::Test {
 protected:
  void record(int night, const std::map<std::string, double>& values,
              Series series = {.key = {"local", "ops", {}, "", "time"}}) {
    std::vector<Reading> readings;
    for (const auto& [name, value] : values) {
      series.key.name = name;
      readings.push_back({.series = series, .value = value});
    }
    const Revision revision = BigHistory().revision(night);
    series::record(store, nightlies::ensure(store, {revision, night}, {}), readings);
  }

  void expect_levels(const std::vector<double>& expected, std::int64_t from = 0) {
    const std::vector<SuiteTrend> trends = suite_trends(store, config, from);
    ASSERT_EQ(trends.size(), 1U);
    std::vector<double> levels;
    for (const TrendPoint& point : trends[0].points) levels.push_back(point.level);
    EXPECT_THAT(levels, Pointwise(DoubleNear(1e-9), expected));
  }

  Scratch scratch;
  Store store{scratch.path()};
  Config config;
};

TEST_F(Trend, BenchmarksThatComeOrGoDoNotMoveIt) {
  record(1, {{"a", 1}, {"b", 10}});
  EXPECT_THAT(suite_trends(store, config, 0), IsEmpty());
  record(2, {{"a", 4}, {"b", 10}});
  record(3, {{"a", 4}, {"b", 10}, {"c", 1000}});
  record(4, {{"b", 10}, {"c", 1000}});
  record(5, {{"b", 10}, {"c", 9000}});
  expect_levels({1, 2, 2, 2, 6});
  expect_levels({1, 3}, 4);
}

TEST_F(Trend, ANightWithMissingResultsLeavesNoLastingError) {
  record(1, {{"a", 1}, {"b", 1}});
  record(2, {{"a", 4}, {"b", 0}});
  record(3, {{"a", 1}, {"b", 1}});
  record(4, {{"a", 1}});
  record(5, {{"a", 1}, {"b", 9}});
  expect_levels({1, 2, 1, 1, 3});
}

TEST_F(Trend, OnlyWatchedTimingsOnTheBranchCount) {
  config.rules.push_back({.tests = "flaky", .ignore = true});
  for (const int night : {1, 2, 3}) {
    record(night, {{"a", night}, {"flaky", 100 * night * night}});
    record(night, {{"a", 7 * night * night}},
           {.key = {"local", "ops", {}, "", "peak_memory"}, .unit = "B"});
    record(night, {{"(suite)", 9 * night * night}},
           {.key = {"local", "ops", {}, "", "build_time"}});
  }
  nightlies::set_on_branch(store, BigHistory().revision(2).commit, false);
  expect_levels({1, 3});
}

TEST_F(Trend, ReadingFewerNightliesKeepsEachSuitesChange) {
  BigHistory{.series = 50, .nights = 40}.write_to(store, {});
  const Series rare{.key = {"gpu", "ops", {}, "", "time"}};
  record(3, {{"a", 1}}, rare);
  record(5, {{"a", 2}}, rare);
  const std::vector<SuiteTrend> whole = suite_trends(store, config, 0);
  const std::vector<SuiteTrend> thinned = suite_trends(store, config, 0, 200);
  ASSERT_EQ(thinned.size(), 2U);
  EXPECT_EQ(thinned[0].testbed, "gpu");
  EXPECT_NEAR(thinned[0].change(), 1, 1e-9);
  EXPECT_EQ(whole.at(1).points.size(), 40U);
  EXPECT_LT(thinned[1].points.size(), 10U);
  EXPECT_EQ(thinned[1].timings, 50U);
  EXPECT_NEAR(thinned[1].change(), whole[1].change(), 1e-9);
}

}  // namespace
}  // namespace perfsheriff::store
