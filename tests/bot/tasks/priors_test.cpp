// What a bisection saves by knowing the commits' files, and by pooling builds that are identical.
#include "bot/tasks/bisect/priors.h"

#include <algorithm>
#include <random>

#include "tests/support/expect.h"
#include "tests/support/simulated_search.h"

namespace perfsheriff::bisection {
namespace {

using Paths = std::vector<std::vector<std::string>>;
using ::testing::Lt;

SimulatedProject slower_at(Position culprit, Position last, double factor = 1.3) {
  return {.last = last, .metrics = {{jumping({{culprit, factor}})}}, .build_cost = 600s};
}

Effort effort_to_find(Position culprit, const SimulatedProject& project,
                      const SimulatedBuilds& builds, std::uint64_t seed = 1) {
  const Bisection result = play_task(project, builds, seed).result;
  EXPECT_EQ(result.culprits.size(), 1U) << culprit << ": " << result.reason;
  for (const Culprit& found : result.culprits) {
    EXPECT_EQ(position_of(found.parent) + 1, culprit);
    EXPECT_EQ(position_of(found.commits.back()), culprit);
    EXPECT_GE(found.confidence, 0.99);
  }
  return result.effort;
}

// Every 50th commit changes the same file.
std::string one_of_fifty(Position position) { return fmt::format("src/{}.c", position % 50); }

TEST(CommitWeights, DocumentationIsUnlikelyUnlessSomethingUsesIt) {
  const Paths paths{{"README.md"},      {"docs/conf.py", "LICENSE"}, {"docs/a.md", "setup.py"},
                    {"data/corpus.md"}, {"CMakeLists.txt"},          {}};
  EXPECT_THAT(weigh_by_paths(paths, {.used = {"data/*"}}), ElementsAre(Lt(1), Lt(1), 1, 1, 1, 1));
}

TEST(CommitWeights, OnlyAKindOfFileThatTheBuildListsCanBeUnread) {
  const Paths paths{{"src/a.c"}, {"ports/windows.c"}, {"src/kernel.cu"}, {"docs/table.h"}};
  EXPECT_THAT(weigh_by_paths(paths, {.compiled = {"a.c", "table.h"}}), ElementsAre(1, Lt(1), 1, 1));
  EXPECT_THAT(weigh_by_paths(Paths{{"src/a.c"}, {"ports/windows.c"}}, {}), IsEmpty());
}

TEST(CommitWeights, TheProfileRanksFilesAndTheSubmodulesThatHoldThem) {
  const std::vector<double> weights = weigh_by_paths(
      Paths{{"a.c"}, {"lib"}, {"library.c"}, {"b.c"}}, {.slower = {{"a.c", 1}, {"lib/x.c", 3}}});
  EXPECT_THAT(weights, ElementsAre(testing::Gt(5), testing::Gt(weights.at(0)), 1, 1));
}

TEST(Priors, HoweverWrongTheWeightsTheyCostAtMostTwoBuilds) {
  std::mt19937_64 random(1);
  for (int game = 0; game < 150; ++game) {
    const Position last = 5 + random() % 300;
    const Position culprit = 1 + random() % last;
    SimulatedProject project = slower_at(culprit, last, 2);
    const int without_weights = play(project, random()).builds;
    project.weights.assign(last, 1);
    for (Position at = 0; at < last; ++at) {
      // Either a few heavy commits, or a slope that a plain weighted median would walk down.
      project.weights[at] =
          game % 2 == 0 ? (random() % 20 == 0 ? 1e4 : 1) : std::exp2(static_cast<double>(at % 40));
    }
    project.weights[culprit - 1] = 1e-3;
    const Game played = play(project, random());
    ASSERT_EQ(played.verdict.culprits.size(), 1U) << game;
    EXPECT_EQ(played.verdict.culprits[0].range, (Range{culprit - 1, culprit})) << game;
    EXPECT_LE(played.builds, without_weights + 2) << game;
  }
}

TEST(Priors, ARightProfileSavesBuildsAndAWrongOneCostsFew) {
  int plain = 0;
  int right = 0;
  for (Position culprit = 1; culprit <= 200; culprit += 9) {
    const SimulatedProject project = slower_at(culprit, 200);
    const auto builds_with = [&](const std::string& file) {
      return effort_to_find(culprit, project, {.changed_file = one_of_fifty, .profiled_file = file})
          .builds;
    };
    const int without = builds_with("");
    plain += without;
    right += builds_with(one_of_fifty(culprit));
    for (const Position offset : {1U, 25U, 49U}) {
      EXPECT_LE(builds_with(one_of_fifty(culprit + offset)), without + 2)
          << culprit << "+" << offset;
    }
  }
  EXPECT_LT(right, 0.6 * plain);
}

TEST(Priors, ACulpritThatChangesOnlyDocsIsStillFound) {
  const auto file = [](Position at) { return at % 8 == 0 ? "src/a.c" : "docs/guide.md"; };
  effort_to_find(21, slower_at(21, 64), {.changed_file = file});
}

TEST(Priors, CheapBuildsAndEndsThatAgreeAreNotProfiled) {
  SimulatedBuilds builds{.changed_file = one_of_fifty, .profiled_file = "src/7.c"};
  const auto profiles = [&](const SimulatedProject& project) {
    return std::ranges::count_if(play_task(project, builds, 1).progress,
                                 [](const auto& line) { return line.starts_with("profiling"); });
  };
  SimulatedProject project = slower_at(7, 64);
  EXPECT_EQ(profiles(project), 1);
  EXPECT_EQ(profiles(slower_at(7, 64, 1)), 0);
  builds.history.emplace();  // Both ends are cached, so no build has been timed in this search.
  EXPECT_EQ(profiles(project), 1);
  project.build_cost = 10s;
  EXPECT_EQ(profiles(project), 0);
}

// A build that is slow by chance has a slower profile too, which points at an innocent commit.
TEST(Priors, ALikelyCulpritNeedsAsManyBuildsAsAnyIfTheyAreQuickOrTheBlameIsPosted) {
  const auto builds_for = [](Duration cost, std::optional<BuildHistory> history, const char* file) {
    SimulatedProject project = slower_at(2, 8);
    project.build_cost = cost;
    project.run_cost = 1s;
    return effort_to_find(2, project,
                          {.history = history, .changed_file = one_of_fifty, .profiled_file = file})
        .builds;
  };
  EXPECT_EQ(builds_for(30s, {}, "src/2.c"), builds_for(30s, {}, ""));
  EXPECT_EQ(builds_for(600s, BuildHistory{}, "src/2.c"), builds_for(600s, BuildHistory{}, ""));
  EXPECT_LT(builds_for(600s, {}, "src/2.c"), builds_for(600s, {}, ""));
}

// The range holds three programs.
std::string program_at(Position position) {
  return position < 20 ? "a" : position < 41 ? "b" : "c";
}

TEST(Pooling, IdenticalBuildsNeedFewerRuns) {
  SimulatedProject project = slower_at(41, 64, 1.08);
  project.machine.noise = 0.05;
  int apart = 0;
  int pooled = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    apart += play_task(project, {}, seed).result.effort.runs;
    pooled += effort_to_find(41, project, {.files_read = program_at}, seed).runs;
  }
  EXPECT_LT(pooled, 0.9 * apart);
}

TEST(Pooling, AChangeThatTheHashMissesIsStillFound) {
  for (const Position culprit : {5U, 19U, 21U, 30U, 40U, 42U, 64U}) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      effort_to_find(culprit, slower_at(culprit, 64, 1.15), {.files_read = program_at}, seed);
    }
  }
}

}  // namespace
}  // namespace perfsheriff::bisection
