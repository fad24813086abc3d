// The geometric mean, the runner's own series and tails, through the daemon's own logic.

#include "bot/model/derived_series.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bot/cases/claims.h"
#include "bot/report/issue.h"
#include "bot/store/series.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"

namespace perfsheriff::cases {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint64_t kMebibyte = 1 << 20;

class DerivedSeries : public testing::Test {
 protected:
  DerivedSeries() {
    for (int index = 0; index < 12; ++index) lab.benchmarks.push_back(std::to_string(index));
    lab.measure = [this](const std::string& name, int commit) -> std::optional<Measurement> {
      const double time = seconds(std::stoi(name), commit);
      if (time == 0) return std::nullopt;
      return timed(name, time * machine * std::normal_distribution(1.0, 0.002)(random));
    };
  }

  // Each filed case as "STATE CULPRIT: NAME METRIC, …".
  std::vector<std::string> issues() {
    std::vector<std::string> found;
    for (const Case& c : lab.cases()) {
      if (!c.filed) continue;
      std::string text = fmt::format("{} {}:", name_of(c.state),
                                     c.culprit ? Lab::number_of(c.culprit->commits[0].sha) : 0);
      for (const Signal& signal : c.signals) {
        if (!is_own(c, signal)) continue;
        text += fmt::format(" {} {}", signal.series.key.name, signal.series.key.metric);
      }
      found.push_back(text);
    }
    return found;
  }

  void nights(int count) {
    for (int night = 0; night < count; ++night) lab.night(4);
  }

  Scratch scratch;
  Lab lab{scratch.path()};
  // Zero where the commit lacks the benchmark.
  std::function<double(int benchmark, int commit)> seconds = [](int, int) { return 1; };
  double machine = 1;
  std::mt19937_64 random{1};
};

TEST_F(DerivedSeries, ASmallSlowdownOfAllIsBisectedAndItsFixClosesTheCase) {
  seconds = [](int, int commit) { return commit >= 6 && commit < 18 ? 1.03 : 1; };
  nights(4);
  EXPECT_THAT(issues(), ElementsAre("open 6: (geomean) time"));
  nights(2);
  EXPECT_THAT(issues(), ElementsAre("fixed 6: (geomean) time"));
}

TEST_F(DerivedSeries, AMeanThatIsOffOrWithinItsThresholdRaisesNothing) {
  seconds = [](int, int commit) { return commit < 6 ? 1 : commit < 14 ? 1.012 : 1.04; };
  nights(3);
  lab.config.suites[0].geomean_threshold.reset();
  nights(2);
  EXPECT_THAT(lab.cases(), IsEmpty());
}

TEST_F(DerivedSeries, BenchmarksThatComeOrGoDoNotMoveTheMean) {
  seconds = [](int benchmark, int commit) {
    if (benchmark == 0) return commit < 6 ? 0 : 1000.0;
    if (benchmark == 1) return commit < 10 ? 0.001 : 0;
    return commit < 18 ? 1 : 1.03;
  };
  nights(4);
  const Id mean =
      store::series::find(lab.store(), {"local", "suite", {}, "(geomean)", "time"}).value().id;
  const std::vector<Point> points = store::series::points(lab.store(), mean);
  ASSERT_EQ(points.size(), 4U);
  EXPECT_NEAR(*points.back().value / *points.front().value, 1, 0.005);
  nights(1);
  EXPECT_THAT(issues(), ElementsAre("open 0: 1 time", "open 18: (geomean) time"));
}

TEST_F(DerivedSeries, TheMachineIsNotBlamedAndHidesNoSlowdown) {
  seconds = [](int, int commit) { return commit < 18 ? 1 : 1.03; };
  nights(2);
  machine = 1.03;
  nights(2);
  ASSERT_EQ(lab.cases().size(), 1U);
  EXPECT_EQ(lab.cases()[0].dismissal, Dismissal::Environment);
  machine = 1.2;
  nights(2);
  EXPECT_THAT(issues(), ElementsAre("open 18: (geomean) time"));
}

TEST_F(DerivedSeries, SingleBenchmarksThatExplainTheMeanGetTheOnlyCases) {
  // The first moves the mean at once, and the other three only together.
  seconds = [](int benchmark, int commit) {
    return benchmark > 3 || commit < 6 + 8 * benchmark ? 1 : benchmark == 0 ? 2 : 1.12;
  };
  nights(12);
  EXPECT_THAT(issues(), ElementsAre("open 6: 0 time", "open 14: 1 time", "open 22: 2 time",
                                    "open 30: 3 time"));
  EXPECT_EQ(lab.cases().size(), 4U);
}

TEST_F(DerivedSeries, ALargeRegressionDoesNotHideASmallOneOfAll) {
  seconds = [](int benchmark, int commit) {
    return (benchmark == 0 && commit >= 5 ? 1.5 : 1) * (commit >= 7 ? 1.03 : 1);
  };
  nights(3);
  EXPECT_THAT(issues(), testing::UnorderedElementsAre(testing::StartsWith("open 5: "),
                                                      "open 7: (geomean) time"));
}

TEST_F(DerivedSeries, TheFixOfOneBenchmarkIsNotCreditedToTheMeansCase) {
  seconds = [](int benchmark, int commit) {
    return (commit >= 6 ? 1.03 : 1) * (benchmark == 0 && commit >= 18 && commit < 26 ? 1.45 : 1);
  };
  lab.changes[6].paths = lab.changes[26].paths = {"src/common.cpp"};
  nights(9);
  EXPECT_THAT(issues(), ElementsAre("open 6: (geomean) time", "fixed 18: 0 time"));
}

TEST_F(DerivedSeries, PeakMemoryIsBisectedOnWholeRunsAndFixed) {
  lab.peak_memory = [](int commit, const Results& results) {
    return (results.measurements.size() + (commit >= 6 && commit < 14 ? 200 : 0)) * kMebibyte;
  };
  nights(3);
  EXPECT_THAT(issues(), ElementsAre("open 6: (suite) peak_memory"));
  nights(2);
  EXPECT_THAT(issues(), ElementsAre("fixed 6: (suite) peak_memory"));
}

TEST_F(DerivedSeries, AnAddedBenchmarkOrAFewMegabytesAreNoMemoryRegression) {
  seconds = [](int benchmark, int commit) { return benchmark == 0 && commit < 10 ? 0 : 1; };
  lab.peak_memory = [](int commit, const Results& results) {
    return (results.measurements.size() == 12 ? 500U : commit < 6 ? 5U : 15U) * kMebibyte;
  };
  nights(8);
  ASSERT_EQ(lab.cases().size(), 1U);  // Only the added benchmark is worth a rerun.
  EXPECT_EQ(lab.cases()[0].dismissal, Dismissal::Noise);
  EXPECT_THAT(issues(), IsEmpty());
}

TEST_F(DerivedSeries, AMemoryRegressionIsFoundOnTheNightThatABenchmarkComesOrGoes) {
  seconds = [](int benchmark, int commit) {
    return (benchmark == 0 && commit < 6) || (benchmark == 1 && commit >= 14) ? 0 : 1;
  };
  lab.peak_memory = [](int commit, const Results& results) {
    return (results.measurements.size() * 30 + (commit >= 7 ? 200 : 0) + (commit >= 15 ? 300 : 0)) *
           kMebibyte;
  };
  nights(6);
  EXPECT_THAT(issues(),
              testing::UnorderedElementsAre("open 7: (suite) peak_memory", "open 0: 1 time",
                                            "open 15: (suite) peak_memory"));
}

TEST_F(DerivedSeries, ARemovedBenchmarkIsNoChangeOfTheMachineAndHidesNoLaterRegression) {
  seconds = [](int benchmark, int commit) { return benchmark == 0 && commit >= 10 ? 0 : 1; };
  lab.peak_memory = [](int commit, const Results& results) {
    return (results.measurements.size() == 12 ? 500U : commit < 14 ? 100U : 200U) * kMebibyte;
  };
  nights(4);
  EXPECT_THAT(issues(), ElementsAre("open 0: 0 time", "open 14: (suite) peak_memory"));
  for (const Case& c : lab.cases()) EXPECT_NE(c.dismissal, Dismissal::Environment);
}

// A memory regression at commit 6, in a suite that cannot filter and gains a benchmark at commit
// 14. A person then closes its issue as completed.
class ClosedMemoryIssue : public DerivedSeries {
 protected:
  void play_with_fix_at(int fix) {
    lab.suite_filters = false;
    seconds = [](int benchmark, int commit) { return benchmark == 0 && commit < 14 ? 0 : 1; };
    lab.peak_memory = [fix](int commit, const Results& results) {
      return (results.measurements.size() + (commit >= 6 && commit < fix ? 200 : 0)) * kMebibyte;
    };
    nights(5);
    ASSERT_THAT(issues(), ElementsAre("open 6: (suite) peak_memory"));
    Case c = lab.cases().at(0);
    record_claim({lab.store(), lab.config, lab.clock().now()}, c, "author", lab.clock().now());
    nights(2);
  }
};

TEST_F(ClosedMemoryIssue, StaysClosedIfNoRunCanShowItsFix) {
  play_with_fix_at(15);
  EXPECT_THAT(issues(), ElementsAre("accepted 6: (suite) peak_memory"));
  EXPECT_THAT(lab.cases().at(0).reason, testing::HasSubstr("cannot be measured"));
}

TEST_F(ClosedMemoryIssue, IsReopenedIfMemoryIsAsHighAsBefore) {
  play_with_fix_at(1000);
  EXPECT_THAT(issues(), ElementsAre("open 6: (suite) peak_memory"));
  EXPECT_EQ(lab.cases().at(0).claim.value().stage, FixClaim::Stage::Refuted);
}

TEST_F(DerivedSeries, AMemoryFixIsCheckedOnTheBenchmarksThatBothBuildsHave) {
  seconds = [](int benchmark, int commit) { return benchmark == 0 && commit < 14 ? 0 : 1; };
  lab.peak_memory = [](int commit, const Results& results) {
    return (results.measurements.size() * 5 + (commit >= 6 && commit < 15 ? 200 : 0)) * kMebibyte;
  };
  nights(5);
  EXPECT_THAT(issues(), ElementsAre("fixed 6: (suite) peak_memory"));
}

TEST_F(DerivedSeries, MemoryAloneDoesNotMakeANightMeasured) {
  seconds = [](int, int) { return -1; };
  lab.peak_memory = [](int, const Results&) { return kMebibyte; };
  nights(1);
  for (const store::StoredSeries& one : store::series::all(lab.store()))
    EXPECT_FALSE(is_derived(one.series.key));
  EXPECT_EQ(store::series::all(lab.store()).size(), 12U);
}

TEST_F(DerivedSeries, BuildTimeIsConfirmedByFreshBuildsAndOneSlowBuildIsNoise) {
  lab.config.suites[0].workloads[0].measure = {Usage::BuildTime};
  int builds_of_8 = 0;
  lab.build_time = [&](int commit) {
    // The nightly's build is slow, and so it is in each job that takes it from the cache.
    const bool slow = commit >= 18 || (commit == 8 && ++builds_of_8 <= 3);
    return Duration((slow ? 150 : 100) * std::normal_distribution(1.0, 0.002)(random));
  };
  nights(4);
  EXPECT_THAT(issues(), IsEmpty());
  nights(1);
  EXPECT_THAT(issues(), ElementsAre("open 18: (suite) build_time"));
}

TEST_F(DerivedSeries, ASecondModeIsASignalAndASlowerMedianIsNotTwo) {
  lab.benchmarks = {"sort"};
  lab.measure = [](const std::string& name, int commit) {
    Measurement one = timed(name, commit < 14 ? 1 : 1.5);
    one.samples.assign(100, *one.value);
    if (commit >= 6) std::fill_n(one.samples.begin(), 15, 2 * *one.value);
    return one;
  };
  nights(6);
  EXPECT_THAT(issues(), ElementsAre("open 6: sort time_tail", "open 14: sort time"));
  EXPECT_EQ(lab.cases().size(), 2U);
}

TEST_F(DerivedSeries, ASuiteThatCannotFilterWaitsForMoreNightsUnlessAChangeIsClear) {
  lab.suite_filters = false;
  for (int index = 12; index < 30; ++index) lab.benchmarks.push_back(std::to_string(index));
  // Benchmark 0 jumps by 2% from night to night, and has a spike on night 20.
  seconds = [](int benchmark, int commit) {
    if (benchmark == 1) return commit < 2 ? 1 : commit < 22 ? 1.3 : 1.6;
    if (benchmark != 0) return 1.0;
    return (commit % 2 == 0 ? 1 : 1.02) * (commit == 20 || commit >= 24 ? 1.1 : 1);
  };
  lab.nights(21);
  EXPECT_EQ(lab.cases().size(), 1U);
  lab.night();
  EXPECT_THAT(issues(), ElementsAre("open 2: 1 time", "open 22: 1 time"));
  lab.nights(6);
  EXPECT_THAT(issues(), ElementsAre("open 2: 1 time", "open 22: 1 time", "open 24: 0 time"));
}

TEST_F(DerivedSeries, AChangeThatWaitsForMoreNightsIsNotLostWhenTheMachineChanges) {
  lab.suite_filters = false;
  for (int index = 12; index < 30; ++index) lab.benchmarks.push_back(std::to_string(index));
  seconds = [](int benchmark, int commit) {
    if (benchmark == 1) return commit < 2 ? 1 : 1.3;  // Its rerun shows that there is no filter.
    if (benchmark != 0) return 1.0;
    return (commit % 2 == 0 ? 1 : 1.02) * (commit >= 16 ? 1.1 : 1);
  };
  lab.nights(16);
  ASSERT_THAT(issues(), ElementsAre("open 2: 1 time"));
  machine = 0.8;
  lab.nights(3);
  EXPECT_THAT(issues(), ElementsAre("open 2: 1 time", "open 16: 0 time"));
}

TEST_F(DerivedSeries, AnIssueGivesTheInstructionsBesideTheTimeWhereTheyAreCounted) {
  seconds = [](int benchmark, int commit) { return benchmark == 0 && commit >= 6 ? 1.3 : 1; };
  lab.instructions = [](int commit) { return commit < 6 ? 1000U : 1020U; };
  nights(2);
  EXPECT_THAT(issues(), ElementsAre("open 6: 0 time"));
  EXPECT_THAT(report::render_issue(lab.cases().at(0), lab.config).body,
              testing::HasSubstr("Instructions of the whole run: 2.0% more."));
}

}  // namespace
}  // namespace perfsheriff::cases
