#include "bot/analysis/compare.h"

#include <deque>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace perfsheriff::analysis {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Optional;

const SeriesThreshold kTarget{.threshold = 0.05};
const Measurement kCrash{.status = Status::Failed, .reason = "signal 11"};
const Measurement kTimeout{.status = Status::Timeout};

class Rounds {
 public:
  Rounds& add(std::optional<Measurement> before, std::optional<Measurement> after, int times = 1) {
    const MeasurementPair round{keep(std::move(before)), keep(std::move(after))};
    rounds_.insert(rounds_.end(), static_cast<std::size_t>(times), round);
    return *this;
  }
  Rounds& add(double before, double after, int times = 1) {
    return add(Measurement{.value = before}, Measurement{.value = after}, times);
  }
  int size() const { return static_cast<int>(rounds_.size()); }
  Comparison judge(const SeriesThreshold& target = kTarget, std::size_t series = 1) const {
    return compare_rounds(target, rounds_, series);
  }

 private:
  const Measurement* keep(std::optional<Measurement> one) {
    return one ? &kept_.emplace_back(*std::move(one)) : nullptr;
  }

  std::deque<Measurement> kept_;
  std::vector<MeasurementPair> rounds_;
};

// Heavy-tailed noise of 1.5%, and a neighbour that is busy during 30% of the runs, in stretches,
// and then costs 20% to 100%.
class BusyMachine {
 public:
  Comparison compare(double change) {
    const double layout = std::exp(0.007 * std::normal_distribution()(random_));
    Rounds rounds;
    for (const int look : kInterimAnalyses) {
      while (rounds.size() < look) {
        const double first = run();
        const double second = run();
        const bool old_first = chance(0.5);
        rounds.add(old_first ? first : second,
                   (old_first ? second : first) * (1 + change) * layout);
      }
      if (rounds.judge().verdict != Verdict::Inconclusive) break;
    }
    return rounds.judge();
  }

 private:
  bool chance(double share) { return std::bernoulli_distribution(share)(random_); }
  double run() {
    if (chance(0.5)) busy_ = chance(0.3);
    const double burst = busy_ ? std::uniform_real_distribution(1.2, 2.0)(random_) : 1;
    return burst * std::exp(0.015 * std::student_t_distribution(3.0)(random_));
  }

  std::mt19937_64 random_{1};
  bool busy_ = false;
};

TEST(CompareRounds, ConfirmsRealChangesAndNoFalseOnesBesideABurstyNeighbour) {
  BusyMachine machine;
  int confirmed = 0;
  int covered = 0;
  for (int i = 0; i < 100; ++i) {
    const Comparison row = machine.compare(0.1);
    confirmed += row.verdict == Verdict::Regressed ? 1 : 0;
    covered += row.interval->low < 0.1 && 0.1 < row.interval->high ? 1 : 0;
  }
  EXPECT_GE(confirmed, 95);
  EXPECT_GE(covered, 95);
  for (int i = 0; i < 200; ++i) EXPECT_EQ(machine.compare(0).verdict, Verdict::Unchanged);
}

TEST(CompareRounds, DriftCancelsWithinRounds) {
  Rounds rounds;
  for (int i = 0; i < 10; ++i) rounds.add(1 + 0.1 * i, (1 + 0.1 * i) * (1.1 + 0.002 * (i % 3)));
  const Comparison row = rounds.judge();
  EXPECT_EQ(row.verdict, Verdict::Regressed);
  EXPECT_THAT(row.change, Optional(DoubleNear(0.102, 0.002)));
  EXPECT_NEAR(*row.after / *row.before - 1, *row.change, 1e-12);
}

TEST(CompareRounds, ThreeRoundsClearABuildButProveNoRegression) {
  EXPECT_EQ(Rounds().add(1, 1.001).add(1.002, 1).add(1, 1).judge().verdict, Verdict::Unchanged);
  EXPECT_EQ(Rounds().add(1, 2.001).add(1.002, 2).add(1, 2).judge().verdict, Verdict::Inconclusive);
}

TEST(CompareRounds, ManySeriesUnderTestWidenTheInterval) {
  Rounds rounds;
  rounds.add(1, 1.09, 3).add(1, 1.10, 3).add(1.001, 1.08);
  EXPECT_EQ(rounds.judge(kTarget, 1).verdict, Verdict::Regressed);
  EXPECT_EQ(rounds.judge(kTarget, 5000).verdict, Verdict::Inconclusive);
}

TEST(CompareRounds, NoNumberOfRoundsNarrowsTheIntervalPastLayoutNoise) {
  const Comparison row = Rounds().add(1, 1.2, 24).add(1.0001, 1.2, 24).judge();
  EXPECT_GT(row.interval->high - row.interval->low, 0.02);
}

TEST(CompareRounds, ABuildThatMetABurstInMostRunsIsNoRegression) {
  EXPECT_EQ(Rounds().add(1, 2, 6).add(2.01, 2, 2).add(1, 1.01, 2).judge().verdict,
            Verdict::Inconclusive);
}

TEST(CompareRounds, ABuildThatIsSlowInMostRunsIsNotCleared) {
  EXPECT_EQ(Rounds().add(1, 2, 6).add(1, 1.001, 2).add(1, 1, 2).judge().verdict,
            Verdict::Inconclusive);
}

TEST(CompareRounds, DirectionFollowsWhatIsBetter) {
  Rounds rounds;
  rounds.add(100, 50, 3).add(100.1, 50, 3);
  EXPECT_EQ(rounds.judge().verdict, Verdict::Improved);
  EXPECT_EQ(rounds.judge({{.better = Better::Higher}, 0.05}).verdict, Verdict::Regressed);
}

TEST(CompareRounds, ExactMetricsAndZerosNeedNoNoiseModel) {
  const Comparison size = Rounds().add(1000, 1051, 6).judge();
  EXPECT_EQ(size.verdict, Verdict::Regressed);
  EXPECT_TRUE(size.exact);
  EXPECT_EQ(Rounds().add(1000, 1050, 6).judge().verdict, Verdict::Unchanged);
  EXPECT_EQ(Rounds().add(0, 0, 3).judge().verdict, Verdict::Unchanged);

  const Comparison allocations = Rounds().add(0, 3, 6).judge();
  EXPECT_EQ(allocations.verdict, Verdict::Regressed);
  EXPECT_EQ(allocations.change, std::nullopt);
  EXPECT_EQ(Rounds().add(0, 300, 3).add(0, 301, 3).judge().verdict, Verdict::Regressed);
}

TEST(CompareRounds, NegativeValuesHaveADirectionButNoPercentage) {
  const auto bytes = [](double value) { return Measurement{.unit = "B", .value = value}; };
  const Comparison row =
      Rounds().add(bytes(-100), bytes(-50), 3).add(bytes(-100), bytes(-51), 3).judge();
  EXPECT_EQ(row.verdict, Verdict::Regressed);
  EXPECT_EQ(row.change, std::nullopt);
}

TEST(CompareRounds, FailuresMustBeSteady) {
  const Measurement works{.value = 1};
  EXPECT_EQ(Rounds().add(works, kCrash, 3).judge().verdict, Verdict::Inconclusive);
  const Comparison broken = Rounds().add(works, kCrash, 6).judge();
  EXPECT_EQ(broken.verdict, Verdict::Failed);
  EXPECT_THAT(broken.reason, HasSubstr("fails in the new build: signal 11"));
  EXPECT_EQ(Rounds().add(works, kCrash, 9).add(1, 1).judge().verdict, Verdict::Inconclusive);
  EXPECT_EQ(Rounds().add(works, kCrash, 3).add(1, 1, 3).judge().verdict, Verdict::Unchanged);
  EXPECT_THAT(Rounds().add(kCrash, kCrash, 3).judge().reason, HasSubstr("in both builds"));
  EXPECT_EQ(Rounds().add(1, -1, 6).judge().verdict, Verdict::Failed);

  const Comparison hung = Rounds().add(works, kTimeout, 3).judge();
  EXPECT_EQ(hung.verdict, Verdict::Failed);
  EXPECT_EQ(hung.status_after, Status::Timeout);
}

TEST(CompareRounds, TellsAddedRemovedAndIncomparable) {
  const Measurement time{.value = 5};
  EXPECT_EQ(Rounds().add(std::nullopt, time, 3).judge().verdict, Verdict::Added);
  EXPECT_EQ(Rounds().add(time, std::nullopt, 3).judge().verdict, Verdict::Removed);
  EXPECT_EQ(Rounds().add(Measurement{.unit = "B", .value = 5}, time, 3).judge().verdict,
            Verdict::Incomparable);
}

Comparison compare_files(const Measurement& before, const Measurement& after) {
  return compare_results({.measurements = {before}}, {.measurements = {after}}, 0.05).at(0);
}

TEST(CompareResults, SingleValuesAreDecidedByTheThresholdAlone) {
  const Comparison row = compare_files({.value = 900e-6}, {.value = 1.1e-3});
  EXPECT_EQ(row.verdict, Verdict::Regressed);
  EXPECT_THAT(row.change, Optional(DoubleNear(0.222, 0.001)));
  EXPECT_FALSE(row.interval);
  EXPECT_EQ(compare_files({.unit = "B", .value = 5e6}, {.value = 5e-3}).verdict,
            Verdict::Incomparable);
}

TEST(CompareResults, SamplesMustBearAChangeOut) {
  const Measurement steady{.value = 10, .samples = {9.9, 10, 10.1}};
  const Comparison clear = compare_files(steady, {.value = 12, .samples = {11.9, 12, 12.1}});
  EXPECT_EQ(clear.verdict, Verdict::Regressed);
  EXPECT_NEAR(clear.interval->low, 0.17, 0.01);
  EXPECT_EQ(compare_files(steady, {.value = 12, .samples = {9, 12, 15}}).verdict,
            Verdict::Inconclusive);
  const Measurement two_modes{.value = 7.5, .samples = {10, 5}};
  EXPECT_EQ(compare_files(two_modes, two_modes).verdict, Verdict::Unchanged);
}

TEST(CompareResults, ANewParameterIsOneRemovedAndOneAdded) {
  const std::vector<Comparison> rows =
      compare_results({.measurements = {{.name = "sort(n=10)", .value = 1}}},
                      {.measurements = {{.name = "sort(n=10,workers=1)", .value = 1}}}, 0.05);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].verdict, Verdict::Removed);
  EXPECT_EQ(rows[1].verdict, Verdict::Added);
}

TEST(Geomean, LeavesOutZerosAndTurnsRatesRoundAmongTimes) {
  const Comparison from_zero = compare_files({.value = 0}, {.value = 3});
  const Comparison time = compare_files({.value = 100}, {.value = 200});
  const Comparison rate = compare_files({.better = Better::Higher, .value = 100},
                                        {.better = Better::Higher, .value = 50});
  EXPECT_EQ(geomean_change(std::array{from_zero}), std::nullopt);
  EXPECT_THAT(geomean_change(std::array{rate, from_zero}), Optional(DoubleNear(-0.5, 1e-9)));
  EXPECT_THAT(geomean_change(std::array{time, rate}), Optional(DoubleNear(1, 1e-9)));
}

TEST(Futility, AnAlarmIsDismissedOnFewerRoundsButNotIfItsEstimateIsNearTheThreshold) {
  const auto judge = [](double level, UnchangedRule rule) {
    const Measurement before{.value = 1};
    const std::array<Measurement, 3> after{
        {{.value = level - 0.025}, {.value = level}, {.value = level + 0.025}}};
    const std::array<MeasurementPair, 3> rounds{
        {{&before, after.data()}, {&before, &after[1]}, {&before, &after[2]}}};
    return compare_rounds(kTarget, rounds, 1, rule).verdict;
  };
  EXPECT_EQ(judge(1.01, UnchangedRule::WithinThreshold), Verdict::Inconclusive);
  EXPECT_EQ(judge(1.01, UnchangedRule::StopEarly), Verdict::Unchanged);
  EXPECT_EQ(judge(1.04, UnchangedRule::StopEarly), Verdict::Inconclusive);
}

TEST(Geomean, AGeometricMeanIsConfirmedAtItsThresholdButNotWellBelowIt) {
  const SeriesThreshold mean{{.key = {.name = "(geomean)", .metric = "time"}}, 0.02};
  const auto judge = [&](double level) {
    return Rounds().add(1, level - 0.001, 5).add(1, level + 0.001, 5).judge(mean).verdict;
  };
  EXPECT_EQ(judge(1.0195), Verdict::Regressed);
  EXPECT_EQ(judge(1.015), Verdict::Unchanged);
}

}  // namespace
}  // namespace perfsheriff::analysis
