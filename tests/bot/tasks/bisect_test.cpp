// The whole bisect task, on simulated projects whose builds and checkouts are not all alike.

#include <algorithm>

#include "tests/support/bisection_scenarios.h"
#include "tests/support/expect.h"

namespace perfsheriff::bisection {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::UnorderedElementsAreArray;

constexpr BuildHistory kSettled{.steady_builds = 20};

SimulatedProject project_of(Position last, std::vector<Jump> jumps) {
  return {.last = last, .metrics = {{jumping(std::move(jumps))}}};
}

std::vector<Position> blamed(const SearchRecord& record) {
  std::vector<Position> positions;
  for (const perfsheriff::Culprit& culprit : record.result.culprits) {
    for (const Commit& commit : culprit.commits) positions.push_back(position_of(commit));
  }
  return positions;
}

class BuildScenario : public testing::TestWithParam<std::size_t> {};

// Over a thousand searches in all.
TEST_P(BuildScenario, IsRightAndBlamesNoInnocent) {
  constexpr int kGames = 77;
  const Score result = score(build_scenarios()[GetParam()], 1, kGames);
  EXPECT_EQ(result.wrong_blame, 0);
  EXPECT_GE(result.right, kGames - kGames / 10);
}

INSTANTIATE_TEST_SUITE_P(All, BuildScenario,
                         testing::Range<std::size_t>(0, build_scenarios().size()),
                         [](const auto& test) {
                           return std::string(build_scenarios()[test.param].name);
                         });

TEST(BisectTask, NeighboursSpareMostRebuildsAndAThinSideGetsThem) {
  EXPECT_LE(play_task(project_of(64, {{22, 1.2}}), {.history = kSettled}, 1).result.effort.builds,
            6 + 3);
  const SearchRecord lone = play_task(project_of(1, {{1, 1.2}}), {.history = kSettled}, 1);
  EXPECT_THAT(blamed(lone), ElementsAre(1));
  EXPECT_EQ(lone.result.effort.builds, 3);
}

TEST(BisectTask, BuildsThatAreKnownToVaryNeedMoreSupport) {
  const auto builds_with = [](BuildHistory history) {
    const SearchRecord record = play_task(project_of(16, {{6, 1.2}}), {.history = history}, 1);
    EXPECT_THAT(blamed(record), ElementsAre(6));
    EXPECT_GE(record.result.culprits.at(0).confidence, 0.99);
    return record.result.effort.builds;
  };
  EXPECT_LT(builds_with(kSettled), builds_with({}));
  EXPECT_LT(builds_with({}), builds_with({.varies = true}));
}

TEST(BisectTask, ADependencyBesideACulpritIsReportedWithIt) {
  const SearchRecord record = play_task(
      project_of(16, {{9, 1.5}}), {.history = kSettled, .outside_from = 1, .outside_size = 0.2}, 1);
  EXPECT_THAT(blamed(record), ElementsAre(9));
  EXPECT_NEAR(*record.result.culprits.at(0).effects.at(0).change, 0.5, 0.05);
  EXPECT_NEAR(*record.result.dependency.value().effects.at(0).change, 0.2, 0.03);
}

TEST(BisectTask, NobodyIsNamedIfTheKeptBuildCannotBeMadeAgain) {
  SimulatedProject project = project_of(4, {{1, 1.2}});
  project.broken = {0};
  const Bisection result = play_task(project, {.history = kSettled}, 1).result;
  EXPECT_EQ(result.verdict, BisectVerdict::Inconclusive);
  EXPECT_THAT(result.reason, HasSubstr("no longer builds"));
}

TEST(BisectTask, ABuildThatFailsOnceIsTriedAgainWhicheverItIs) {
  for (int failing = 0; failing < 6; ++failing) {
    const auto fails = [&](int build, Position) { return build == failing; };
    const SearchRecord record = play_task(project_of(16, {{9, 1.2}}), {.build_fails = fails}, 1);
    EXPECT_THAT(blamed(record), ElementsAre(9)) << failing;
    EXPECT_EQ(record.result.effort.failed_builds, 1);
    EXPECT_THAT(record.progress,
                Contains(testing::ContainsRegex("did not build|trying again to build")));
    EXPECT_THAT(record.waits, IsEmpty());
  }
}

TEST(BisectTask, AnOutageOfBuildsIsWaitedOutWheneverItStarts) {
  for (int start = 2; start < 8; ++start) {
    const auto fails = [&](int build, Position) { return build >= start && build < start + 12; };
    const SearchRecord record =
        play_task(project_of(40, {{27, 1.2}}), {.history = kSettled, .build_fails = fails}, 1);
    EXPECT_THAT(blamed(record), ElementsAre(27)) << start;
    ASSERT_GE(record.waits.size(), 3U) << start;
    EXPECT_THAT(std::vector(record.waits.begin(), record.waits.begin() + 3),
                ElementsAre(1s, 3s, 1h));
  }
}

TEST(BisectTask, AnOutageOfRunsIsWaitedOutWheneverItStarts) {
  for (int start = 8; start < 24; start += 3) {
    const auto fails = [&](int run) { return run >= start && run < start + 30; };
    const SearchRecord record = play_task(project_of(40, {{27, 1.2}}), {.run_fails = fails}, 1);
    EXPECT_THAT(blamed(record), ElementsAre(27)) << start;
    EXPECT_THAT(record.waits, Not(IsEmpty())) << start;
  }
}

TEST(BisectTask, ABrokenStretchIsNoOutage) {
  SimulatedProject project = project_of(40, {{20, 1.2}});
  project.broken = {17, 18, 19, 20, 21, 22};
  const SearchRecord record = play_task(project, {}, 1);
  EXPECT_THAT(blamed(record), ElementsAre(17, 18, 19, 20, 21, 22, 23));
  EXPECT_THAT(record.waits, IsEmpty());
}

TEST(BisectTask, FirstStopsAtTheLargestRegressionThatStands) {
  const SimulatedProject project =
      project_of(64, {{10, 1.1}, {20, 3}, {40, 1 / 3.0}, {50, 1.5}, {60, 0.85}});
  const SearchRecord all = play_task(project, {}, 1);
  const SearchRecord first = play_task(project, {.first = true}, 1);
  EXPECT_THAT(blamed(first), ElementsAre(50));
  EXPECT_THAT(blamed(all), ElementsAre(50, 10, 60));
  EXPECT_EQ(all.result.undone.size(), 2U);
  EXPECT_TRUE(first.result.stopped_early);
  EXPECT_LT(2 * first.result.effort.runs, all.result.effort.runs);
}

// The daemon opens a second case for lesser changes only if the first search says that it left any.
TEST(BisectTask, FirstSaysThatItLeftALesserChangeThatWouldTakeManyRuns) {
  SimulatedProject project = project_of(64, {{20, 1.12}, {50, 2}});
  project.machine.noise = 0.06;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_TRUE(play_task(project, {.first = true}, seed).result.stopped_early) << seed;
  }
}

// In pyparsing's history, an import that cost 111% was removed later for a gain of only 49%.
TEST(BisectTask, AChangeIsUndoneAlsoIfTheTwoSizesDifferWithinTheirIntervals) {
  SimulatedProject project = project_of(64, {{20, 2.11}, {40, 0.515}, {50, 1.45}});
  project.machine.noise = 0.02;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const SearchRecord record = play_task(project, {}, seed);
    EXPECT_THAT(blamed(record), ElementsAre(50)) << "seed " << seed;
    EXPECT_EQ(record.result.undone.size(), 2U) << "seed " << seed;
  }
}

TEST(BisectTask, EndsThatDifferAreNoNoChangeWhenAllStepsAreUndone) {
  SimulatedProject project = project_of(64, {{20, 2}, {40, 0.5}});
  project.metrics[0].truth = creeping(project.metrics[0].truth, 64, 1.15);
  const Bisection result = play_task(project, {}, 1).result;
  EXPECT_EQ(result.undone.size(), 2U);
  EXPECT_EQ(result.verdict, BisectVerdict::Gradual);

  const Bisection in_part = play_task(project_of(64, {{20, 3}, {40, 0.36}}), {}, 1).result;
  EXPECT_EQ(in_part.undone.size(), 2U);
  EXPECT_EQ(in_part.verdict, BisectVerdict::Inconclusive);
}

// Shaped like pyparsing's import time: a large change that is undone, a creep, and two steps. The
// machine is half as slow again for dozens of runs at a time.
TEST(BisectTask, FindsTheLargestStepBesideACreepOnABusyMachine) {
  SimulatedProject project = project_of(439, {{45, 2.2}, {103, 0.47}, {298, 1.23}, {348, 1.38}});
  project.metrics[0].truth = creeping(project.metrics[0].truth, 297, 1.35);
  project.machine = {.noise = 0.04, .burst_rate = 0.2, .burst_cost = 0.4, .burst_runs = 30};
  project.build_cost = project.run_cost = 1s;
  for (const bool first : {true, false}) {
    constexpr int kSeeds = 20;
    int found = 0;
    for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
      const std::vector<Position> positions = blamed(play_task(project, {.first = first}, seed));
      EXPECT_THAT(positions, Each(AnyOf(45, 103, 298, 348))) << "seed " << seed;
      found += static_cast<int>(std::ranges::count(positions, 348));
    }
    EXPECT_GE(found, kSeeds - 1) << "first: " << first;
  }
}

TEST(BisectTask, AMachineThatHalvesItsSpeedDuringTheSearchGetsNobodyBlamed) {
  SimulatedProject project = project_of(438, {{380, 1.45}});
  project.machine.noise = 0.03;
  for (int runs = 3; runs < 33; ++runs) {
    project.machine.halves_after = runs;
    EXPECT_THAT(blamed(play_task(project, {}, 1)), ElementsAre(380)) << "after run " << runs;
  }
}

TEST(BisectTask, TheLargestCulpritIsAnnouncedBeforeLesserOnesAreSought) {
  const SearchRecord record = play_task(project_of(200, {{30, 1.08}, {150, 4}}), {}, 1);
  EXPECT_THAT(blamed(record), ElementsAre(150, 30));
  EXPECT_LE(record.runs_at_announcing.at(0), 22);
}

TEST(BisectTask, FortyCulpritsTakeAboutTenTimesTheWorkOfFour) {
  const auto effort_for = [](Position culprits, double spike_rate = 0) {
    std::vector<Jump> jumps;
    std::vector<Position> positions;
    jumps.reserve(culprits);
    for (Position index = 0; index < culprits; ++index) {
      jumps.push_back({positions.emplace_back(3 + index * (200 / culprits)), 1.2});
    }
    SimulatedProject project = project_of(200, jumps);
    project.machine.spike_rate = spike_rate;
    project.budget = 1000h;
    const SearchRecord record = play_task(project, {}, 1);
    EXPECT_THAT(blamed(record), UnorderedElementsAreArray(positions));
    return record.result.effort;
  };
  const Effort few = effort_for(4);
  const Effort many = effort_for(40);
  EXPECT_LE(many.builds, 10 * few.builds);
  EXPECT_LE(many.runs, 12 * few.runs);
  // Spikes as large as the steps delay the split into parts.
  EXPECT_LE(effort_for(40, 0.05).builds, 10 * few.builds);
}

}  // namespace
}  // namespace perfsheriff::bisection
