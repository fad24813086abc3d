#include "bot/analysis/bisect/bisect.h"

#include <cmath>
#include <functional>
#include <random>
#include <ranges>

#include "tests/support/bisection_scenarios.h"
#include "tests/support/expect.h"

namespace perfsheriff::bisection {
namespace {

using Kind = SearchVerdict::Kind;
using ::testing::Each;
using ::testing::Field;

constexpr Observation kFailed{Observation::Kind::Failed};

SimulatedProject project_with(Position last, Truth truth) {
  return {.last = last, .metrics = {{std::move(truth)}}};
}

SimulatedProject exact_project(std::vector<double> values) {
  const Position last = values.size() - 1;
  return {.last = last, .metrics = {{.truth = reading(std::move(values)), .exact = true}}};
}

// Reads `inside` at the positions from `first` to `last`, and as `otherwise` does elsewhere.
Truth except(Position first, Position last, Observation inside,
             const Truth& otherwise = jumping({})) {
  return [=](Position at) { return at >= first && at <= last ? inside : otherwise(at); };
}

std::vector<Position> blamed(const SearchVerdict& verdict) {
  std::vector<Position> positions;
  for (const ProvenCulprit& culprit : verdict.culprits) {
    for (Position at = culprit.range.good + 1; at <= culprit.range.bad; ++at) {
      positions.push_back(at);
    }
  }
  return positions;
}

const EstimatedChange& first_change(const SearchVerdict& verdict) {
  return verdict.culprits.at(0).changes.at(0);
}

TEST(BisectEngine, NamesTheCulpritWithItsSizeAndLevels) {
  const SearchVerdict verdict = play(project_with(50, jumping({{31, 1.2}})), 1).verdict;
  EXPECT_EQ(verdict.kind, Kind::Found);
  EXPECT_THAT(blamed(verdict), ElementsAre(31));
  EXPECT_GE(verdict.culprits.at(0).confidence, 0.99);
  const EstimatedChange& change = first_change(verdict);
  EXPECT_NEAR(*change.before, 10, 0.2);
  EXPECT_NEAR(*change.after, 12, 0.3);
  EXPECT_NEAR(*change.fraction, 0.2, 0.02);
  EXPECT_THAT(verdict.unexplained, IsEmpty());
  EXPECT_THAT(verdict.narrowed, IsEmpty());
}

TEST(BisectEngine, ItsIntervalsHoldTheTrueSize) {
  SimulatedProject project = project_with(20, jumping({{7, 1.15}}));
  project.machine = {.noise = 0.03, .layout = 0.004};
  int held = 0;
  double widths = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const EstimatedChange change = first_change(play(project, seed).verdict);
    if (*change.low < 0.15 && 0.15 < *change.high) ++held;
    widths += *change.high - *change.low;
    EXPECT_LT(*change.high - *change.low, 0.13) << seed;
  }
  EXPECT_GE(held, 96);
  // At this noise, six runs a side give a 99% interval that is 0.1 wide.
  EXPECT_LT(widths / 100, 0.1);
}

TEST(BisectEngine, ChecksTheCulpritAgainstItsParentOnFreshRuns) {
  const Game game = play(project_with(16, jumping({{5, 1.2}})), 1);
  EXPECT_THAT(game.jobs.back().positions, ElementsAre(4, 5));
  EXPECT_GE(game.jobs.back().rounds, 3);

  Search search = game.search;  // The same search, but the fresh runs show no difference.
  for (ObservedRound& round : search.jobs.back().rounds) {
    for (bisection::ObservedRun& run : round) run.observations.at(0).value = 10;
  }
  EXPECT_TRUE(std::holds_alternative<NextJob>(decide(search)));
}

// The machine slows down between the two runs of the check's first round, and stays slow.
TEST(BisectEngine, OneRoundOfTwoDoesNotConfirmAnObviousChange) {
  Search search = play(project_with(16, jumping({{5, 2}})), 1).search;
  std::vector<ObservedRound>& check = search.jobs.back().rounds;
  ASSERT_EQ(check.size(), 2U);
  for (bisection::ObservedRun& run : check[1]) {
    run.observations.at(0).value = run.position == 5 ? 20 : 19;
  }
  const Decision decision = decide(search);
  ASSERT_TRUE(std::holds_alternative<NextJob>(decision));
  EXPECT_THAT(std::get<NextJob>(decision).proven, IsEmpty());
}

TEST(BisectEngine, AChangeThatAnOuterSearchFoundObviousNeedsOneRoundOfTheEnds) {
  const auto run_of = [](Position position, double value) {
    return bisection::ObservedRun{position, {{Observation::Kind::Value, value}}};
  };
  Search search{.last = 16, .thresholds = {0.05}, .known_noise = 0.02};
  EXPECT_EQ(std::get<NextJob>(decide(search)).rounds, 1);
  search.jobs = {{{{run_of(0, 10), run_of(16, 20)}}}};
  EXPECT_THAT(std::get<NextJob>(decide(search)).positions, ElementsAre(8));
  search.jobs = {{{{run_of(0, 10), run_of(16, 10.5)}}}};
  EXPECT_THAT(std::get<NextJob>(decide(search)).positions, ElementsAre(0, 16));
}

TEST(BisectEngine, ListsAPartialRecoveryAsAnImprovement) {
  const SearchVerdict verdict = play(project_with(4, reading({10, 10, 13, 13, 12})), 1).verdict;
  ASSERT_THAT(blamed(verdict), ElementsAre(2, 4));
  EXPECT_NEAR(*verdict.culprits[0].changes.at(0).fraction, 0.3, 0.03);
  EXPECT_NEAR(*verdict.culprits[1].changes.at(0).fraction, -1.0 / 13, 0.02);
}

TEST(BisectEngine, FindsNoChangeWhereARegressionWasUndone) {
  int stopped_at_the_ends = 0;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const Game game = play(project_with(30, jumping({{10, 2}, {20, 0.5}})), seed);
    if (game.verdict.kind == Kind::NoChange && game.builds == 2) ++stopped_at_the_ends;
  }
  EXPECT_GE(stopped_at_the_ends, 45);
}

TEST(BisectEngine, IsNotMisledByARegressionThatWasUndone) {
  const Truth truth = jumping({{10, 2}, {20, 0.5}, {27, 1.1}});
  EXPECT_THAT(blamed(play(project_with(30, truth), 1).verdict), ElementsAre(10, 20, 27));
}

// Half the runs read 8% higher, so that either mode could pass for the usual one.
TEST(BisectEngine, DoesNotTakeASecondModeForAStep) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    std::mt19937_64 random(seed);
    const Truth truth = [&](Position at) {
      return jumping({{44, 1.05}, {0, random() % 2 ? 1.08 : 1}})(at);
    };
    SimulatedProject project = project_with(51, truth);
    project.threshold = 0.02;
    EXPECT_THAT(blamed(play(project, seed).verdict), ElementsAre(44)) << seed;
  }
}

TEST(BisectEngine, NamesEveryCandidateThatDoesNotBuild) {
  SimulatedProject project = project_with(3, reading({10, 0, 0, 12}));
  project.broken = {1, 2};
  const SearchVerdict verdict = play(project, 1).verdict;
  EXPECT_EQ(verdict.culprits.size(), 1U);
  EXPECT_THAT(blamed(verdict), ElementsAre(1, 2, 3));
}

TEST(BisectEngine, FindsTheEdgesOfALongBrokenStretchWithoutTryingAllOfIt) {
  SimulatedProject project = project_with(10'000, jumping({{4000, 1.5}}));
  for (Position at = 3000; at < 7000; ++at) project.broken.insert(at);
  const Game game = play(project, 1);
  EXPECT_EQ(game.verdict.culprits.at(0).range, (Range{2999, 7000}));
  EXPECT_LT(game.builds, 70);
}

TEST(BisectEngine, GivesUpWhenAnEndDoesNotBuild) {
  SimulatedProject project = project_with(9, jumping({{4, 2}}));
  project.broken = {9};
  const SearchVerdict verdict = play(project, 1).verdict;
  EXPECT_EQ(verdict.kind, Kind::Inconclusive);
  EXPECT_THAT(verdict.reason, HasSubstr("bad end does not build"));
}

TEST(BisectEngine, FindsWhereRunsStartOrStopFailing) {
  SimulatedProject project = project_with(40, except(13, 40, kFailed));
  project.machine.crash_rate = 0.15;
  const SearchVerdict breaks = play(project, 1).verdict;
  EXPECT_THAT(blamed(breaks), ElementsAre(13));
  EXPECT_EQ(first_change(breaks).kind, EstimatedChange::Kind::StartsFailing);
  EXPECT_EQ(first_change(breaks).fraction, std::nullopt);

  const SearchVerdict repaired = play(project_with(40, except(0, 12, kFailed)), 1).verdict;
  EXPECT_THAT(blamed(repaired), ElementsAre(13));
  EXPECT_EQ(first_change(repaired).kind, EstimatedChange::Kind::StopsFailing);
}

TEST(BisectEngine, IsSureOfACleanBreakWhereverItLies) {
  for (Position at = 1; at <= 6; ++at) {
    for (const Truth& truth : {except(0, at - 1, kFailed), except(at, 6, kFailed)}) {
      const Game game = play(project_with(6, truth), 1);
      ASSERT_THAT(blamed(game.verdict), ElementsAre(at));
      EXPECT_GT(game.verdict.culprits[0].confidence, 0.999);
      EXPECT_LT(game.runs, 45);
    }
  }
}

TEST(BisectEngine, FindsWhereEveryOtherRunStartsFailing) {
  int runs = 0;
  const Truth truth = [&](Position at) {
    return at >= 6 && ++runs % 2 ? kFailed : jumping({})(at);
  };
  EXPECT_THAT(blamed(play(project_with(20, truth), 1).verdict), ElementsAre(6));
}

TEST(BisectEngine, ATimeoutProvesAtLeastItsLimit) {
  const Truth truth = except(21, 32, {Observation::Kind::Timeout, 60}, jumping({{9, 1.5}}));
  const SearchVerdict verdict = play(project_with(32, truth), 1).verdict;
  ASSERT_THAT(blamed(verdict), ElementsAre(9, 21));
  const EstimatedChange& change = verdict.culprits[1].changes.at(0);
  EXPECT_EQ(change.kind, EstimatedChange::Kind::StartsTimingOut);
  EXPECT_NEAR(*change.fraction, 3, 0.1);
  EXPECT_EQ(change.high, std::nullopt);
}

TEST(BisectEngine, StepsAroundCommitsWhereTheBenchmarkIsAbsentOrCrashes) {
  for (const Observation& unreadable : {Observation{}, kFailed}) {
    const auto blamed_for = [&](Position culprit) {
      const Truth truth = except(14, 18, unreadable, jumping({{culprit, 1.3}}));
      return blamed(play(project_with(32, truth), 1).verdict);
    };
    EXPECT_THAT(blamed_for(22), ElementsAre(22));
    EXPECT_THAT(blamed_for(16), ElementsAre(14, 15, 16, 17, 18, 19));
  }
}

TEST(BisectEngine, HasNothingToCompareWithoutAValueAtBothEnds) {
  for (const Truth& truth : {except(0, 3, Observation{}), except(0, 8, kFailed)}) {
    const SearchVerdict verdict = play(project_with(8, truth), 1).verdict;
    EXPECT_EQ(verdict.kind, Kind::Inconclusive);
    EXPECT_THAT(verdict.reason, HasSubstr("nothing to compare"));
  }
}

TEST(BisectEngine, ACountThatLeavesZeroHasNoPercentage) {
  const SearchVerdict verdict = play(exact_project({0, 0, 0, 3, 3}), 1).verdict;
  EXPECT_THAT(blamed(verdict), ElementsAre(3));
  EXPECT_EQ(first_change(verdict).before, 0);
  EXPECT_EQ(first_change(verdict).after, 3);
  EXPECT_EQ(first_change(verdict).fraction, std::nullopt);
  EXPECT_EQ(play(exact_project({0, 0, 0}), 1).verdict.kind, Kind::NoChange);
}

TEST(BisectEngine, ReadsNegativeValuesAndChangesOfSign) {
  const SearchVerdict falls = play(project_with(3, reading({-10, -10, -12, -12})), 1).verdict;
  EXPECT_THAT(blamed(falls), ElementsAre(2));
  EXPECT_NEAR(*first_change(falls).fraction, -0.2, 0.03);
  EXPECT_THAT(blamed(play(project_with(3, reading({-5, 7, 7, 7})), 1).verdict), ElementsAre(1));
}

TEST(BisectEngine, HoldsAnExactMetricToTheThresholdExactly) {
  EXPECT_THAT(blamed(play(exact_project({1000, 1000, 1051, 1051}), 1).verdict), ElementsAre(2));
  EXPECT_EQ(play(exact_project({1000, 1000, 1050, 1050}), 1).verdict.kind, Kind::NoChange);
  EXPECT_THAT(blamed(play(exact_project({1000, 1000, 949, 949}), 1).verdict), ElementsAre(2));
  EXPECT_EQ(play(exact_project({1000, 1000, 951, 951}), 1).verdict.kind, Kind::NoChange);
}

TEST(BisectEngine, ReportsWhatTheCulpritLeavesUnexplained) {
  std::vector<double> sizes{1000};  // Each commit adds a little, and one a lot.
  for (Position at = 1; at <= 60; ++at) sizes.push_back(sizes.back() * (at == 41 ? 1.3 : 1.002));
  const SearchVerdict verdict = play(exact_project(sizes), 1).verdict;
  EXPECT_THAT(blamed(verdict), ElementsAre(41));
  ASSERT_EQ(verdict.unexplained.size(), 1U);
  EXPECT_NEAR(*verdict.unexplained[0].fraction, std::pow(1.002, 59) - 1, 0.01);
}

TEST(BisectEngine, BlamesNobodyForACreep) {
  std::vector<double> values{10};
  while (values.size() <= 20) values.push_back(values.back() * 1.01);
  const SearchVerdict verdict = play(project_with(20, reading(values)), 1).verdict;
  EXPECT_EQ(verdict.kind, Kind::Gradual);
  EXPECT_NEAR(*verdict.unexplained.at(0).fraction, 0.22, 0.03);
}

TEST(BisectEngine, GivesEachCulpritItsOwnMetrics) {
  const SimulatedProject project{.last = 64,
                                 .metrics = {{jumping({{10, 1.1}})},
                                             {jumping({})},
                                             {jumping({{10, 1.4}, {50, 0.8}})},
                                             {except(50, 64, kFailed)}}};
  const SearchVerdict verdict = play(project, 1).verdict;
  ASSERT_THAT(blamed(verdict), ElementsAre(10, 50));
  const auto metric = [](std::size_t index) { return Field(&EstimatedChange::metric, index); };
  EXPECT_THAT(verdict.culprits[0].changes, ElementsAre(metric(2), metric(0)));
  EXPECT_THAT(verdict.culprits[1].changes, ElementsAre(metric(3), metric(2)));
}

TEST(BisectEngine, AMetricThatBarelyMovesDoesNotHoldUpOneThatClearlyDoes) {
  SimulatedProject project{.last = 32,
                           .metrics = {{jumping({{5, 3}, {20, 1.025}})}, {jumping({{20, 1.3}})}}};
  project.threshold = 0.02;
  project.machine = {.noise = 0.02, .layout = 0.008};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(blamed(play(project, seed).verdict), ElementsAre(5, 20)) << seed;
  }
}

TEST(BisectEngine, RepeatingAMetricAddsNoConfidence) {
  SimulatedProject project = project_with(30, jumping({{11, 1.07}}));
  project.machine.noise = 0.04;
  int compared = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Game game = play(project, seed);
    Search repeated = game.search;
    repeated.thresholds.resize(10, project.threshold);
    for (JobEvidence& job : repeated.jobs) {
      for (bisection::ObservedRun& run : job.rounds | std::views::join) {
        run.observations.resize(10, Observation(run.observations.at(0)));
      }
    }
    repeated.budget_left = Duration(0);
    repeated.confidence = 0.5;
    const SearchVerdict verdict = std::get<SearchVerdict>(decide(repeated));
    if (verdict.culprits.empty()) continue;  // Among more metrics, the same runs may prove less.
    ++compared;
    EXPECT_LE(verdict.culprits[0].confidence, game.verdict.culprits.at(0).confidence) << seed;
  }
  EXPECT_GE(compared, 7);
}

TEST(BisectEngine, KeepsToItsBudgetAndGivesTheNarrowedRange) {
  SimulatedProject project = project_with(1000, jumping({{700, 1.2}}));
  project.budget = Duration(2400);
  const Game game = play(project, 1);
  EXPECT_LE(game.spent, *project.budget);
  EXPECT_EQ(game.verdict.kind, Kind::Inconclusive);
  EXPECT_TRUE(game.verdict.out_of_budget);
  ASSERT_EQ(game.verdict.narrowed.size(), 1U);
  const Range range = game.verdict.narrowed[0];
  EXPECT_TRUE(range.good < 700 && 700 <= range.bad);
  EXPECT_LE(range.candidates(), 250U);

  project.budget = Duration(0);
  EXPECT_THAT(play(project, 1).verdict.narrowed, ElementsAre(Range{0, 1000}));
}

TEST(BisectEngine, ItsEstimateOfTheCostLeftIsAboutRightOrAbsent) {
  for (const double factor : {1.1, 1.2, 3.0}) {
    const Game game = play(project_with(200, jumping({{77, factor}})), 1);
    EXPECT_EQ(game.jobs.front().cost_left, std::nullopt);
    const auto first = std::ranges::find_if(game.jobs, [](auto& job) { return !!job.cost_left; });
    ASSERT_NE(first, game.jobs.end());
    Duration before = 2 * game.search.build_cost;
    for (auto job = game.jobs.begin(); job != first; ++job) {
      before += game.search.run_cost * job->rounds * job->positions.size();
    }
    EXPECT_NEAR(*first->cost_left / (game.spent - before), 1, 0.25) << factor;
  }
  SimulatedProject noisy = project_with(200, jumping({{77, 1.07}}));
  noisy.machine.noise = 0.08;
  EXPECT_THAT(play(noisy, 1).jobs, Each(Field(&NextJob::cost_left, std::nullopt)));
}

TEST(BisectEngine, AFortyfoldStepTakesOneRunOfEachBuildAndAShortCheck) {
  SimulatedProject project = project_with(1024, jumping({{700, 40}}));
  project.machine.noise = 0.03;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Game game = play(project, seed);
    EXPECT_THAT(blamed(game.verdict), ElementsAre(700));
    const auto proven = [](const NextJob& job) { return !job.proven.empty(); };
    int runs = 0;
    for (const NextJob& job : game.jobs | std::views::take_while(std::not_fn(proven))) {
      runs += job.rounds * static_cast<int>(job.positions.size());
    }
    EXPECT_LE(runs, 4 + 10 + 4 + 2) << seed;  // The ends, the halvings, the check, catching up.
  }
}

TEST(BisectEngine, AsksForFewLargeJobsWhereNoBuildIsKept) {
  SimulatedProject project = project_with(250, jumping({{99, 1.2}}));
  project.machine.keeps_builds = false;
  const Game game = play(project, 1);
  EXPECT_THAT(blamed(game.verdict), ElementsAre(99));
  EXPECT_LE(game.jobs.size(), 7U);
  EXPECT_THAT(game.jobs, Each(Field(&NextJob::positions, testing::SizeIs(testing::Gt(1)))));
}

TEST(BisectEngine, ComparesOnlyWithinAJobWhereNodesShareTheirBuilds) {
  SimulatedProject project = project_with(60, jumping({{23, 1.1}}));
  project.machine.one_machine = false;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Game game = play(project, seed);
    EXPECT_THAT(blamed(game.verdict), ElementsAre(23)) << seed;
    EXPECT_NEAR(*first_change(game.verdict).fraction, 0.1, 0.03) << seed;
    EXPECT_LE(game.builds, 10) << seed;
    for (const NextJob& job : game.jobs) {
      EXPECT_TRUE(job.positions.size() > 1 || job.only_ages) << seed;
    }
  }
}

// The machine is quiet at first, and then busy in long bursts. Its checkouts all get older
// meanwhile.
TEST(BisectEngine, DoesNotTakeABusyMachineForCheckoutsThatNeverWarmUp) {
  for (const int seed : {47, 195, 405, 408, 466, 521, 600, 914, 936, 981, 1011, 1155}) {
    SimulatedProject project = project_with(16, jumping({{1 + Position(seed) % 16, 1.08}}));
    project.machine = {.noise = 0.02,
                       .burst_rate = 0.6,
                       .burst_cost = 0.7,
                       .burst_runs = 10,
                       .quiet_runs = 4 + seed % 30};
    project.build_cost = 20s;
    project.budget = 5000s;
    EXPECT_FALSE(play(project, Position(seed)).verdict.never_warm) << seed;
  }
}

TEST(BisectEngine, SaysSoWhenTheNoiseHidesAnyAnswer) {
  SimulatedProject project = project_with(4, jumping({}));
  project.threshold = 0.001;
  project.machine.noise = 0.2;
  EXPECT_EQ(play(project, 1).verdict.kind, Kind::Inconclusive);
}

TEST(BisectEngine, StopsWhenJobsBringNothing) {
  Search search{.last = 10, .thresholds = {0.05}};
  while (std::holds_alternative<NextJob>(decide(search))) search.jobs.emplace_back();
  EXPECT_EQ(search.jobs.size(), 3U);
}

TEST(BisectEngine, EndsWithFiniteFiguresWhateverTheRunsShow) {
  const std::vector<Observation> oddities{{},
                                          kFailed,
                                          {Observation::Kind::Timeout},
                                          {Observation::Kind::Value, 0},
                                          {Observation::Kind::Value, 1},
                                          {Observation::Kind::Value, 1 + 1e-15},
                                          {Observation::Kind::Value, -3},
                                          {Observation::Kind::Value, 1e-300},
                                          {Observation::Kind::Value, 1e300}};
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    std::mt19937_64 random(seed);
    const Position last = 1 + random() % 6;
    std::vector<Observation> table(2 * (last + 1));
    for (Observation& entry : table) entry = oddities[random() % oddities.size()];
    const Truth truth = [&](Position at) { return table[2 * at + random() % (1 + seed % 2)]; };
    SimulatedProject project{.last = last, .metrics = {{.truth = truth, .exact = true}}};
    project.machine.keeps_builds = seed % 3 != 0;
    const SearchVerdict verdict = play(project, seed).verdict;
    EXPECT_EQ(verdict.kind == Kind::Found, !verdict.culprits.empty()) << seed;
    std::vector<EstimatedChange> changes = verdict.unexplained;
    for (const ProvenCulprit& culprit : verdict.culprits) changes.push_back(culprit.changes.at(0));
    for (const EstimatedChange& change : changes) {
      for (const auto& figure : {change.before, change.after, change.fraction, change.high}) {
        EXPECT_TRUE(std::isfinite(figure.value_or(0))) << seed;
      }
    }
  }
}

TEST(BisectEngine, RefusesASearchThatContradictsItself) {
  const auto error_for = [](const Search& search) { return error_of([&] { decide(search); }); };
  const auto having = [](const bisection::ObservedRun& run) {
    return Search{.last = 3, .thresholds = {0.05}, .jobs = {{{{run}}}}};
  };
  EXPECT_THAT(error_for({.last = 0}), HasSubstr("two different ends"));
  EXPECT_THAT(error_for({.confidence = 1}), HasSubstr("between 0 and 1"));
  EXPECT_THAT(error_for({.thresholds = {-0.1}}), HasSubstr("-0.1"));
  EXPECT_THAT(error_for(having({4})), HasSubstr("position 4"));
  EXPECT_THAT(error_for(having({1, {{Observation::Kind::Value, NAN}}})), HasSubstr("finite"));
}

class BisectScenario : public testing::TestWithParam<std::size_t> {};

TEST_P(BisectScenario, IsRightAndBlamesNoInnocent) {
  const Scenario& scenario = scenarios()[GetParam()];
  const int games = scenario.innocents > 0 ? 2 : 20;
  const Score result = score(scenario, 1, games);
  EXPECT_EQ(result.wrong_blame, 0);
  EXPECT_GE(result.right, games - games / 10);
}

INSTANTIATE_TEST_SUITE_P(All, BisectScenario, testing::Range<std::size_t>(0, scenarios().size()),
                         [](const auto& test) {
                           return std::string(scenarios()[test.param].name);
                         });

TEST(BisectEngine, SettlesAnObviousChangeInFewRuns) {
  const Score result = score(*std::ranges::find(scenarios(), "obvious", &Scenario::name), 2, 50);
  EXPECT_LE(result.runs, 40 * result.games);
  EXPECT_LE(result.builds, 6.2 * result.games);
}

}  // namespace
}  // namespace perfsheriff::bisection
