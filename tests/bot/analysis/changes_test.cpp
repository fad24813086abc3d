#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bot/analysis/change_points.h"

namespace perfsheriff::analysis {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Values = std::vector<double>;

constexpr double kThreshold = 0.05;

// Stretches of so many points at a level.
Values levels(std::initializer_list<std::pair<std::size_t, double>> stretches) {
  Values values;
  for (const auto& [count, level] : stretches) values.insert(values.end(), count, level);
  return values;
}

Values noisy(Values values, double noise = 0.005, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::student_t_distribution heavy(3.0);
  for (double& value : values) value *= std::exp(noise * heavy(random));
  return values;
}

std::vector<std::size_t> places(const std::vector<DetectedChange>& changes) {
  std::vector<std::size_t> found(changes.size());
  std::ranges::transform(changes, found.begin(), &DetectedChange::index);
  return found;
}

auto found_in(const Values& values) { return places(find_changes(values, kThreshold)); }
auto replayed(const Values& values) { return places(replay_changes(values, kThreshold)); }

TEST(Changes, StepsAreLocatedExactlyAndSized) {
  const Values values = noisy(levels({{40, 100}, {8, 112}, {30, 100}, {30, 80}}));
  const std::vector<DetectedChange> changes = find_changes(values, kThreshold);
  ASSERT_THAT(places(changes), ElementsAre(40, 48, 78));
  EXPECT_NEAR(changes[0].after / changes[0].before, 1.12, 0.01);
  EXPECT_FALSE(changes[0].gradual);
  EXPECT_THAT(replayed(values), ElementsAre(40, 48, 78));
}

TEST(Changes, AStepNearEitherEndOrInAShortSeriesIsFound) {
  EXPECT_THAT(found_in(noisy(levels({{3, 100}, {60, 130}, {3, 100}}))), ElementsAre(3, 63));
  EXPECT_THAT(found_in(noisy(levels({{3, 100}, {3, 130}}))), ElementsAre(3));
}

TEST(Changes, AStepWithinTheThresholdIsNone) {
  const Values values = noisy(levels({{50, 100}, {50, 104.2}}));
  EXPECT_THAT(found_in(values), IsEmpty());
  EXPECT_THAT(replayed(values), IsEmpty());
}

TEST(Changes, SpikesAreIgnored) {
  const Values clean = levels({{30, 100}, {1, 160}, {20, 100}, {1, 50}, {30, 100}});
  for (const Values& values : {clean, noisy(clean), noisy(levels({{30, 1}, {2, 9}, {30, 1}}))}) {
    EXPECT_THAT(found_in(values), IsEmpty());
    EXPECT_THAT(replayed(values), IsEmpty());
  }
}

TEST(Changes, ASeriesWithTwoModesChangesOnlyWhenBothMove) {
  for (const double share : {0.15, 0.3, 0.5}) {
    std::size_t false_changes = 0;
    std::size_t false_alerts = 0;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      std::mt19937_64 random(seed);
      Values values(200);
      for (double& value : values) value = std::bernoulli_distribution(share)(random) ? 130 : 100;
      values = noisy(values, 0.005, seed);
      false_changes += found_in(values).size();
      false_alerts += replayed(values).size();
      for (std::size_t i = 100; i < values.size(); ++i) values[i] *= 2;
      EXPECT_THAT(found_in(values),
                  testing::Contains(testing::AllOf(testing::Ge(98), testing::Le(102))));
    }
    EXPECT_EQ(false_changes, 0U) << "with a second mode in a share of " << share;
    // A replay has to meet the second mode before it can know it.
    EXPECT_LE(false_alerts, 4U) << "with a second mode in a share of " << share;
  }
}

TEST(Changes, ExactMetricsNeedNoNoiseModel) {
  EXPECT_THAT(found_in(levels({{10, 1000}, {10, 1040}, {2, 1100}, {1, 1200}})),
              ElementsAre(20, 22));
  EXPECT_THAT(found_in(levels({{20, 0}})), IsEmpty());
  const std::vector<DetectedChange> alerts = replay_changes(levels({{10, 0}, {5, 3}}), kThreshold);
  ASSERT_THAT(places(alerts), ElementsAre(10));
  EXPECT_EQ(alerts[0].detected_at, 11U);
  EXPECT_EQ(alerts[0].after, 3);
}

TEST(Changes, ZerosNegativeAndExtremeValuesAreValuesLikeOthers) {
  EXPECT_THAT(found_in(noisy(levels({{30, 0}, {30, 50}}))), ElementsAre(30));
  EXPECT_THAT(found_in(noisy(levels({{30, -100}, {30, -80}}))), ElementsAre(30));
  EXPECT_THAT(found_in(noisy(levels({{30, 1e-300}, {30, 1e300}}))), ElementsAre(30));
  EXPECT_THAT(replayed(noisy(levels({{30, -1e-300}, {30, 1e300}}))), ElementsAre(30));
  EXPECT_THAT(found_in({}), IsEmpty());
  EXPECT_THAT(replayed({1}), IsEmpty());
}

TEST(Changes, OnePercentANightIsOneCreep) {
  Values values = levels({{30, 100}});
  for (int night = 0; night < 20; ++night) values.push_back(values.back() * 1.01);
  values.insert(values.end(), 30, values.back());
  for (const Values& series : {values, noisy(values, 0.002)}) {
    const std::vector<DetectedChange> changes = find_changes(series, kThreshold);
    ASSERT_EQ(changes.size(), 1U);
    EXPECT_TRUE(changes[0].gradual);
    EXPECT_NEAR(changes[0].after / changes[0].before, 1.22, 0.02);
  }
}

TEST(Changes, StepsAtTheSeamsOfWindowsAreFoundOnce) {
  const Values values = noisy(levels({{255, 100}, {257, 120}, {257, 100}, {900, 150}}));
  EXPECT_THAT(found_in(values), ElementsAre(255, 512, 769));
}

TEST(Changes, AReplayNeverDependsOnALaterPoint) {
  const Values values = noisy(levels({{40, 100}, {20, 107}, {40, 90}}), 0.02);
  const std::vector<DetectedChange> all = replay_changes(values, kThreshold);
  ASSERT_FALSE(all.empty());
  for (std::size_t cut = 0; cut < values.size(); ++cut) {
    std::vector<DetectedChange> so_far = all;
    std::erase_if(so_far, [&](const DetectedChange& change) { return *change.detected_at >= cut; });
    EXPECT_EQ(places(replay_changes(std::span(values).first(cut), kThreshold)), places(so_far));
  }
}

TEST(Changes, ARampOfManyThresholdsIsOneCreepEvenWhereNoiseLooksLikeAStep) {
  Values ramp = levels({{25, 100}});
  for (int night = 0; night < 60; ++night) ramp.push_back(ramp.back() * 1.004);
  ramp.insert(ramp.end(), 35, ramp.back());
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    EXPECT_EQ(find_changes(noisy(ramp, 0.005, seed), 0.02).size(), 1U) << "with seed " << seed;
  }
}

TEST(Changes, ANoisyRampIsOneCreepAndAStaircaseIsItsSteps) {
  Values ramp = levels({{30, 100}});
  for (int night = 0; night < 60; ++night) ramp.push_back(ramp.back() + 0.5);
  ramp.insert(ramp.end(), 30, ramp.back());
  const std::vector<DetectedChange> changes = find_changes(noisy(ramp, 0.007), kThreshold);
  ASSERT_EQ(changes.size(), 1U);
  EXPECT_TRUE(changes[0].gradual);
  EXPECT_EQ(replayed(noisy(ramp, 0.007)).size(), 1U);

  const Values stairs = noisy(levels({{30, 100}, {15, 107}, {15, 115}, {30, 123}}), 0.007);
  EXPECT_THAT(found_in(stairs), ElementsAre(30, 45, 60));
  EXPECT_THAT(replayed(stairs), ElementsAre(30, 45, 60));
}

}  // namespace
}  // namespace perfsheriff::analysis
