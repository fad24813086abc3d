// Checkouts and the cache of builds.
#include <csignal>

#include "core/process/linux.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

std::string listing_of(const fs::path& directory) {
  return process::capture({.arguments = {"find", directory, "-printf", "%p %s %T@\n"}}).out;
}

// Runs a job of that build alone.
BuildOutcome make(Rig& rig, const Build& build) {
  rig.job.builds = {build};
  return rig.run().builds.at(0);
}

TEST(Checkout, LeavesTheSourceAloneAndKnowsItsTags) {
  Rig rig;
  rig.build("git describe --tags --dirty > $RIG/described; cat a > $RIG/a",
            {.files = {{"a", "old"}}});
  rig.repo.git({"tag", "-a", "-m", "Release", "v1"});
  rig.repo.commit({.files = {{"a", "new"}}});
  write_file(rig.repo.path() / "a", "not committed");
  const std::string before = listing_of(rig.repo.path());
  rig.run();
  EXPECT_EQ(rig.text("described"), "v1");
  EXPECT_EQ(rig.text("a"), "old");
  EXPECT_EQ(listing_of(rig.repo.path()), before);
}

TEST(Checkout, WorksFromAShallowCloneAndNamesWhatItLacks) {
  Rig rig;
  const std::string cut_off = rig.repo.commit();
  rig.build("git log --oneline | wc -l > $RIG/depth");
  rig.job.repositories[0].path = rig.scratch / "shallow.git";
  rig.repo.git({"clone", "--bare", "--depth=1", rig.repo.url(), rig.scratch / "shallow.git"});
  rig.run();
  EXPECT_EQ(rig.text("depth"), "1");
  rig.job.builds[0].revision.commit = cut_off;
  EXPECT_THAT(rig.fault(), HasSubstr("cannot check out " + short_sha(cut_off)));
}

TEST(Checkout, FollowsSubmodulesPinsAndCompanions) {
  Rig rig;
  TestRepo inner(rig.scratch / "inner");
  const std::string first = inner.commit({.files = {{"v", "1"}}});
  const std::string second = inner.commit({.files = {{"v", "2"}}});
  TestRepo outer(rig.scratch / "outer");
  outer.stage_submodule("inner", inner.url(), first);
  rig.repo.stage_submodule("lib/outer", outer.url(), outer.commit());
  rig.repo.stage_submodule("optional", inner.url(), first);
  rig.job.submodules = {{"lib/outer", outer.path()}, {"lib/outer/inner", inner.path()}};
  rig.job.repositories.push_back({"my-data", inner.path()});
  Build build = rig.build("cat lib/outer/inner/v $PERFSHERIFF_COMPANION_MY_DATA/v > $RIG/seen");

  build.revision.companions = {{"my-data", second}};
  make(rig, build);
  EXPECT_EQ(rig.text("seen"), "12");
  build.revision.submodules = {{"lib/outer/inner", second}};
  make(rig, build);
  EXPECT_EQ(rig.text("seen"), "22");
  build.revision.submodules = {{"lib/outer/inner", std::string(40, 'a')}};
  EXPECT_THAT(make(rig, build).reason, HasSubstr("submodule lib/outer/inner lacks commit aaaa"));
}

TEST(Checkout, ASubmoduleThatWasNotFetchedStopsOnlyABuildThatNeedsIt) {
  Rig rig;
  TestRepo library(rig.scratch / "library");
  const TestRepo empty(rig.scratch / "empty");
  rig.repo.stage_submodule("lib", library.url(), library.commit({.files = {{"v", "1"}}}));
  const Build optional = rig.build("ls lib > $RIG/seen");
  const Build needy = rig.build("cat lib/v");
  rig.job.submodules = {{"lib", empty.path(), "Repository not found"}};

  EXPECT_EQ(make(rig, optional).tools.at("submodule lib"), "not fetched");
  EXPECT_EQ(make(rig, optional).started, 0);
  EXPECT_THAT(make(rig, needy).reason,
              HasSubstr("the submodule lib could not be fetched (Repository not found)"));
  rig.job.submodules[0].failure_may_pass = true;
  EXPECT_THAT(rig.fault(), HasSubstr("the build failed, and the submodule lib"));

  // The kept build is not what the commit gives once the submodule can be had.
  rig.job.submodules = {{"lib", library.path()}};
  EXPECT_EQ(make(rig, optional).started, 1);
  EXPECT_EQ(rig.text("seen"), "v");
}

TEST(Checkout, OneThatMovesOnKeepsNoFilesOfASubmoduleThatWasNotFetched) {
  Rig rig;
  TestRepo library(rig.scratch / "library");
  rig.job.submodules = {{"lib", library.path(), "it has no such commit"}};
  for (int bump = 0; bump < 5; ++bump) {
    const std::string sha = library.commit({.files = {{"v", std::to_string(bump)}}});
    rig.repo.stage_submodule("lib", library.url(), bump < 4 ? sha : std::string(40, 'a'));
    Build build = rig.build("{ ls lib; ls made || true; } > $RIG/seen; touch made");
    build.recipe.incremental = true;
    make(rig, build);
  }
  EXPECT_EQ(rig.text("seen"), "made");
}

TEST(Checkout, AnOverlayReplacesAddsAndRemovesOnlyWhatItNames) {
  Rig rig;
  Build& build = rig.build("grep -r . bench code | sort > $RIG/seen",
                           {.files = {{"code", "old"}, {"bench/a", "old"}, {"bench/gone", "old"}}});
  build.revision.overlay = {rig.repo.commit({.files = {{"code", "new"},
                                                       {"bench/a", "new"},
                                                       {"bench/gone", {}},
                                                       {"bench/b/[c]", "new"}}}),
                            {"bench/*"}};
  rig.run();
  EXPECT_EQ(rig.text("seen"), "bench/a:new\nbench/b/[c]:new\ncode:old");
}

TEST(Cache, ABuildRemembersItsToolsAndItsTaskAndIsNotMovedOnWithOthers) {
  Rig rig;
  const std::string command = "echo $CXXFLAGS >> flags; cp flags $RIG/seen; : nvcc";
  rig.build(command).recipe.incremental = true;
  rig.build(command).recipe.incremental = true;
  const std::vector<Build> builds = rig.job.builds;
  fs::permissions(rig.scratch.write("bin/nvcc", "#!/bin/sh\necho NVIDIA; echo release 12.4\n"),
                  fs::perms::owner_all);
  rig.environment["PATH"] = (rig.scratch / "bin").string() + ":" + std::getenv("PATH");
  rig.environment["CXXFLAGS"] = "-O2";
  rig.job.batch = "first";
  const BuildOutcome made = make(rig, builds[0]);
  EXPECT_EQ(made.tools.at("nvcc"), "release 12.4");

  rig.environment["CXXFLAGS"] = "-O0";
  rig.job.batch = "second";
  EXPECT_EQ(make(rig, builds[1]).batch, "second");
  EXPECT_EQ(rig.text("seen"), "-O0");

  const BuildOutcome kept = make(rig, builds[0]);
  EXPECT_EQ(kept.started, 0);
  EXPECT_EQ(kept.tools.at("$CXXFLAGS"), "-O2");
  EXPECT_EQ(kept.batch, "first");
  EXPECT_EQ(kept.made_at, made.made_at);
}

TEST(Cache, ACopyIsAnIndependentBuildThatCountsItsOwnRuns) {
  Rig rig;
  Build copy = rig.build("true");
  rig.workload("true");
  rig.job.rounds = 2;
  int earlier = 0;
  const JobResult first = rig.run();
  for (const perfsheriff::Run& run : first.runs) {
    EXPECT_EQ(run.earlier_runs, earlier);
    earlier += run.started;
  }

  copy.revision.copy = "again";
  rig.job.builds.push_back(copy);
  rig.job.rounds = 1;
  const JobResult result = rig.run();
  EXPECT_EQ(result.builds.at(1).started, 1);
  for (const perfsheriff::Run& run : result.runs) {
    EXPECT_EQ(run.earlier_runs, run.build == 0 ? earlier : 0);
  }
}

TEST(Cache, ABuildIsMadeOnceAndNeverMoved) {
  Rig rig;
  rig.build("pwd > made-in");
  rig.job.builds.push_back(rig.job.builds[0]);
  rig.workload("test $(< made-in) = $PWD");
  for (const int starts : {1, 0}) {
    const JobResult result = rig.run();
    EXPECT_EQ(result.builds.at(0).started + result.builds.at(1).started, starts);
    EXPECT_EQ(result.runs.at(0).reason + result.runs.at(1).reason, "");
  }
}

TEST(Cache, AHalfMadeBuildIsNeverUsed) {
  Rig rig;
  rig.build(
      "test ! -e half; touch half; test -e $RIG/began || { echo y > $RIG/began; sleep 999; }");
  Running runner = rig.start(rig.submit());
  ASSERT_TRUE(rig.appears("began"));
  runner.stop(SIGTERM);
  const BuildOutcome again = rig.run().builds.at(0);
  EXPECT_EQ(again.started, 1);
  EXPECT_EQ(again.reason, "");
  EXPECT_THAT(process::list_entry_names(rig.job.workspace / "builds"),
              ElementsAre(".lock", SizeIs(20)));
}

TEST(Cache, TwoRunnersMakeOneBuildOnce) {
  Rig rig;
  rig.build("echo once >> $RIG/starts; until test -e $RIG/go; do sleep 0.01; done");
  Running first = rig.start(rig.submit());
  ASSERT_TRUE(rig.appears("starts"));
  Running second = rig.start(rig.submit());
  EXPECT_TRUE(eventually([&] { return second.log().find("the same build") != std::string::npos; }));
  rig.scratch.write("go", "");
  EXPECT_EQ(first.wait() + second.wait(), 0);
  EXPECT_EQ(rig.text("starts"), "once");
}

TEST(Cache, EvictsTheLeastRecentlyUsedThatNobodyNeeds) {
  Rig rig;
  for (int count = 0; count < 4; ++count) {
    rig.build("mkdir sealed; head -c 2M /dev/urandom > sealed/data; chmod a-w sealed");
  }
  const std::vector<Build> builds = rig.job.builds;
  const auto key = [&](std::size_t index) { return key_of(builds[index]); };
  rig.job.cache_size = 7'500'000;
  rig.job.needed_builds = {key(0)};
  for (const std::size_t index : {0U, 1U, 2U, 1U, 3U}) make(rig, builds[index]);
  EXPECT_THAT(rig.run().kept_builds, UnorderedElementsAre(key(0), key(1), key(3)));

  rig.job.cache_size = 1;
  rig.job.builds = {builds[2], builds[3]};
  EXPECT_THAT(rig.run().kept_builds, UnorderedElementsAre(key(0), key(2), key(3)));
  process::capture({.arguments = {"chmod", "-R", "u+w", rig.job.workspace}});
}

TEST(Cache, AJobWithNoWorkspaceKeepsNothingHoweverItEnds) {
  Rig rig;
  rig.job.workspace.clear();
  rig.build("pwd > $RIG/place; test -e $RIG/go || sleep 999");
  const JobDirectory directory = rig.submit();
  Running runner = rig.start(directory);
  ASSERT_TRUE(rig.appears("place"));
  runner.stop(SIGTERM);
  EXPECT_FALSE(fs::exists(rig.text("place")));
  rig.scratch.write("go", "");
  const JobResult result = rig.finish(directory);
  EXPECT_THAT(result.kept_builds, IsEmpty());
  EXPECT_FALSE(fs::exists(rig.text("place")));
  EXPECT_TRUE(fs::exists(result.builds.at(0).log));
}

TEST(Cache, CcacheHitsAcrossCheckouts) {
  SKIP_UNLESS(process::find_program("ccache"), "ccache");
  Rig rig;
  const std::string build = "ccache c++ -g -I$PWD -c $PWD/a.cpp; ccache --print-stats > $RIG/stats";
  rig.build(build, {
                       .files = {{"a.cpp", "int a;\n"}},
                   });
  rig.build(build);
  rig.run();
  EXPECT_THAT(rig.text("stats"), HasSubstr("\ncache_miss\t1\n"));
  EXPECT_THAT(rig.text("stats"), HasSubstr("_cache_hit\t1\n"));
}

class Incremental : public testing::Test {
 protected:
  // Each build adds its number to a file that only its directory keeps.
  Build next(const std::string& number, const std::string& more = "true") {
    Build build = rig_.build("cat number >> made; cp made $RIG/made; . ./more",
                             {.files = {{"number", number}, {"more", more}}});
    build.recipe.incremental = true;
    return build;
  }

  std::string history_of(const Build& build) {
    EXPECT_EQ(make(rig_, build).reason, "");
    return rig_.text("made");
  }

  Rig rig_;
};

TEST_F(Incremental, MovesTheNearestIdleCheckoutOn) {
  const std::vector<Build> builds{next("0"), next("1"), next("2"), next("3"), next("4")};
  rig_.job.builds = {builds[0], builds[4]};
  rig_.run();
  EXPECT_EQ(history_of(builds[3]), "43");
  EXPECT_EQ(history_of(builds[1]), "01");
  EXPECT_THAT(rig_.run().kept_builds, UnorderedElementsAre(key_of(builds[1]), key_of(builds[3])));
  Build clean = builds[2];
  clean.recipe.incremental = false;
  EXPECT_EQ(history_of(clean), "2");
}

TEST_F(Incremental, ATaskKeepsThreeDirectoriesAndThenMovesAmongThem) {
  for (const auto& [number, history] : {std::pair("0", "0"), {"1", "1"}, {"2", "2"}, {"3", "23"}}) {
    const Build build = next(number);
    EXPECT_EQ(history_of(build), history);
    rig_.job.needed_builds.push_back(key_of(build));
  }
}

TEST_F(Incremental, AFailedBuildIsTriedAgainClean) {
  make(rig_, next("0"));
  const BuildOutcome outcome = make(rig_, next("1", "test $(< made) = 1"));
  EXPECT_EQ(outcome.status, Status::Ok);
  EXPECT_EQ(outcome.started, 2);
}

TEST(Setup, RunsAfterTheFirstBuildAndAgainWhenItsTextChanges) {
  Rig rig;
  rig.build("printf b >> $RIG/order");
  rig.build("printf b >> $RIG/order");
  const auto set_up_with = [&](const std::string& command) {
    for (Build& build : rig.job.builds) build.recipe.setup = command;
    return rig.fault();
  };
  EXPECT_EQ(set_up_with("printf s >> $RIG/order"), "");
  EXPECT_EQ(set_up_with("printf s >> $RIG/order"), "");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(set_up_with("printf f >> $RIG/order; echo no models; false"),
              "`project.setup` exited with status 1:\nno models");
  }
  EXPECT_EQ(rig.text("order"), "bsbff");
}

}  // namespace
}  // namespace perfsheriff
