// `perfsheriff bisect` on histories that are no straight line, and on commits that are not to
// blame for what happens at them.

#include "core/base/files.h"
#include "tests/e2e/bisect_fixture.h"

namespace perfsheriff {
namespace {

TEST_F(Bisect, GoesInsideAMergeAndAMergeWithinIt) {
  repo.git({"switch", "-qc", "inner"});
  pad(repo, 1);
  const std::string slow = cost(repo, "new.cost", 20, "Ann");
  pad(repo, 1);
  repo.git({"switch", "-qc", "feature", "main"});
  pad(repo, 2);
  repo.merge({"inner"});
  repo.git({"switch", "-q", "main"});
  pad(repo, 2);
  const std::string merge = repo.merge({"feature"}, {.author = "Maintainer"});
  pad(repo, 2);

  const Json culprit = expect_culprit(bisect(), {slow});
  EXPECT_EQ(culprit["via"], merge);
  EXPECT_EQ(culprit["author"], "Ann");
}

TEST_F(Bisect, GoesInsideEachBranchOfAnOctopus) {
  repo.git({"switch", "-qc", "one"});
  pad(repo, 2);
  repo.git({"switch", "-qc", "two", "main"});
  const std::string slow = cost(repo, "new.cost", 20);
  repo.git({"switch", "-q", "main"});
  pad(repo, 1);
  repo.merge({"one", "two"});
  expect_culprit(bisect(), {slow});
}

TEST_F(Bisect, AMergeThatMakesTheChangeItselfIsTheCulprit) {
  repo.git({"switch", "-qc", "feature"});
  cost(repo, "small.cost", 8);
  repo.git({"switch", "-q", "main"});
  pad(repo, 1);
  const std::string merge = repo.merge({"feature"}, {.files = {{"base.cost", "150"}}});
  expect_culprit(bisect(), {merge});
}

TEST_F(Bisect, TheGoodEndMayLieOnAMergedBranchAndDatesMayRunBackwards) {
  repo.git({"switch", "-qc", "feature"});
  good = repo.commit({.time = 2'000'000'000});
  const std::string slow = repo.commit({.files = {{"new.cost", "20"}}, .time = 1000});
  repo.git({"switch", "-q", "main"});
  repo.commit({.time = 500});
  repo.merge({"feature"});
  expect_culprit(bisect(), {slow});
}

TEST_F(Bisect, OnDivergedReleasesTakesTheSideThatChanged) {
  repo.git({"switch", "-qc", "release"});
  good = pad(repo, 3);
  const std::string backport = cost(repo, "base.cost", 80);
  repo.git({"switch", "-q", "main"});
  const std::string unchanged = pad(repo, 2);
  const std::string slow = cost(repo, "new.cost", 20);
  pad(repo, 2);
  expect_culprit(bisect(), {slow});

  good = backport;
  bad = unchanged;
  const Json result = bisect();
  EXPECT_EQ(expect_culprit(result, {backport})["effects"][0]["verdict"], "improved");
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("that the bad end lacks"));
}

TEST_F(Bisect, AShallowCloneIsDeepenedOrItsMissingCommitNamed) {
  const std::string slow = cost(repo, "base.cost", 120);
  pad(repo, 3);
  const std::string clone = scratch / "clone";
  repo.git({"clone", "-q", "--depth=1", repo.url(), clone});
  expect_culprit(bisect({"--repo", clone, "--state-dir", scratch / "one"}), {slow});

  repo.git({"-C", clone, "remote", "remove", "origin"});
  EXPECT_THAT(refusal({"--repo", clone, "--state-dir", scratch / "two"}),
              HasSubstr(good + "'. It is a shallow clone"));
}

class BisectSubmodule : public Bisect {
 protected:
  BisectSubmodule() {
    repo.stage_submodule("lib", "../library", cost(library, "lib.cost", 0));
    good = repo.commit();
  }

  std::string roll(const std::string& sha, TestCommit commit = {}) {
    repo.stage_submodule("lib", "../library", sha);
    commit.author = "roller[bot]";
    return repo.commit(commit);
  }

  TestRepo library{scratch / "library"};
};

TEST_F(BisectSubmodule, NamesTheInnerCommitAndItsAuthorNotTheRoller) {
  roll(pad(library, 2));
  pad(library, 2);
  const std::string slow = cost(library, "lib.cost", 20, "Ann");
  const std::string bump = roll(pad(library, 3));
  pad(repo, 2);

  const Json culprit = expect_culprit(bisect(), {slow});
  EXPECT_EQ(culprit["author"], "Ann");
  EXPECT_EQ(culprit["repository"], "lib");
  EXPECT_EQ(culprit["via"], bump);
}

TEST_F(BisectSubmodule, FollowsABumpInsideABump) {
  TestRepo deep(scratch / "deep");
  library.stage_submodule("deep", "../deep", deep.commit());
  good = roll(library.commit());
  const std::string slow = cost(deep, "deep.cost", 20);
  library.stage_submodule("deep", "../deep", pad(deep, 2));
  library.commit({.files = {{"notes", "and more"}}});
  roll(pad(library, 1));
  EXPECT_EQ(expect_culprit(bisect(), {slow})["repository"], "lib/deep");
}

TEST_F(BisectSubmodule, ABumpsOwnChangeIsToldFromTheSubmodules) {
  const std::string inner = cost(library, "lib.cost", 15);
  const std::string bump = roll(pad(library, 2), {.files = {{"base.cost", "160"}}});
  const Json culprits = bisect()["culprits"];
  ASSERT_EQ(culprits.size(), 2U) << dump_json(culprits);
  EXPECT_EQ(culprits[0]["commits"][0], bump);
  EXPECT_EQ(culprits[1]["commits"][0], inner);
}

TEST_F(BisectSubmodule, RollingBackPastAnImprovementIsTheBumpsDoing) {
  const std::string old = cost(library, "lib.cost", 30);
  good = roll(cost(library, "lib.cost", 0));
  const std::string back = roll(old);
  expect_culprit(bisect(), {back});
}

TEST_F(BisectSubmodule, OneThatCannotBeFetchedAndIsNotNeededStopsNothing) {
  repo.stage_submodule("docs", "../private", std::string(40, 'a'));
  good = repo.commit();
  pad(repo, 2);
  repo.stage_submodule("docs", "../private", std::string(40, 'b'));
  const std::string slow = cost(repo, "base.cost", 130);
  pad(repo, 2);
  expect_culprit(bisect(), {slow});
  EXPECT_THAT(box.ok({"check"}), HasSubstr("warning  repository: the submodule docs stays empty"));
}

TEST_F(BisectSubmodule, NobodyIsBlamedForGettingByWithoutOneThatCouldNotBeFetched) {
  build = "test -e lib/lib.cost || echo 50 > fallback.cost";
  pad(repo, 2);
  roll(std::string(40, 'a'));
  pad(repo, 2);
  const Json result = bisect();
  expect_nobody_blamed(result, "inconclusive");
  EXPECT_THAT(dump_json(result), HasSubstr("built without the submodule lib"));
}

TEST_F(BisectSubmodule, NobodyIsBlamedForVendoringOneThatCouldNotBeFetched) {
  repo.stage_submodule("extra", "../private", std::string(40, 'a'));
  good = repo.commit();
  pad(repo, 2);
  repo.git({"rm", "--cached", "--quiet", "extra"});
  repo.commit({.files = {{"extra/code.c", "vendored"}, {"base.cost", "130"}}});
  pad(repo, 2);
  const Json result = bisect();
  expect_nobody_blamed(result, "inconclusive");
  EXPECT_THAT(dump_json(result), HasSubstr("built without the submodule extra"));
}

TEST_F(BisectSubmodule, OneThatIsNotSelectedStaysEmpty) {
  roll(cost(library, "lib.cost", 50));
  for (const char* selection : {"false", "[docs, 'third_party/*']"}) {
    project = std::string(", submodules: ") + selection;
    expect_nobody_blamed(bisect(), "no_change");
  }
  project = ", submodules: [lib/]";
  EXPECT_EQ(bisect()["verdict"], "found");
  project = ", submodules: ture";
  EXPECT_THAT(refusal(), HasSubstr("project.submodules: 'ture' is neither true, false nor a list"));
}

TEST_F(Bisect, AnAbsentObjectCostsOnlyTheCommitsThatHoldIt) {
  const auto commit_a_file_that_gets_lost = [&](const std::string& text) {
    repo.commit({.files = {{"large", text}}});
    const std::string blob = repo.git({"rev-parse", "HEAD:large"});
    repo.commit({.files = {{"large", std::nullopt}}});
    fs::remove(repo.path() / ".git/objects" / blob.substr(0, 2) / blob.substr(2));
  };
  commit_a_file_that_gets_lost("before the range");
  good = pad(repo, 1);
  const std::string slow = cost(repo, "base.cost", 130);
  commit_a_file_that_gets_lost("in the middle of it");
  pad(repo, 1);
  expect_culprit(bisect(), {slow});
  EXPECT_THAT(box.run({"compare", good, "HEAD~2"}).err,
              HasSubstr("the repository lacks some files"));
}

// Commits of the two take turns, so each of the project's comes with new ones of the companion.
class BisectCompanion : public Bisect {
 protected:
  BisectCompanion() {
    project = ", companions: [{name: vision, repo: vision, ref: by-date}]";
    vision.commit({.time = TestRepo::kStart});
    next(repo);
  }

  std::string next(TestRepo& in, TestCommit commit = {}) {
    commit.time = now += 1000;
    return in.commit(commit);
  }

  void both_move_on() {
    next(vision);
    next(repo);
  }

  TestRepo vision{scratch / "vision"};
  std::int64_t now = TestRepo::kStart;
};

TEST_F(BisectCompanion, ItsCommitIsNamedAndTheProjectsIsCleared) {
  both_move_on();
  next(vision);
  const std::string slow = next(vision, {.files = {{"v.cost", "20"}}});
  both_move_on();
  both_move_on();
  EXPECT_EQ(expect_culprit(bisect(), {slow})["repository"], "vision");
}

TEST_F(BisectCompanion, TheProjectsCommitStandsIfItDiffersWithTheSameCompanion) {
  both_move_on();
  next(vision);
  const std::string slow = next(repo, {.files = {{"base.cost", "120"}}});
  both_move_on();
  EXPECT_TRUE(expect_culprit(bisect(), {slow})["repository"].is_null());
}

TEST_F(BisectCompanion, AFixedOneStaysWhereItIs) {
  project = ", companions: [{name: vision, repo: vision, ref: v1}]";
  vision.git({"tag", "v1"});
  next(vision, {.files = {{"v.cost", "20"}}});
  both_move_on();
  expect_nobody_blamed(bisect(), "no_change");
}

TEST_F(BisectCompanion, TheOtherOrderIsTriedIfOneMixDoesNotBuild) {
  build = R"(test ! -e "$PERFSHERIFF_COMPANION_VISION/uses" || test -e offers)";
  next(vision, {.files = {{"uses", ""}}});
  const std::string slow = next(repo, {.files = {{"offers", ""}, {"base.cost", "120"}}});
  expect_culprit(bisect(), {slow});
}

TEST_F(BisectCompanion, NobodyIsBlamedIfTheyBuildOnlyInStep) {
  build = R"sh([ "$(cat api || true)" = "$(cat "$PERFSHERIFF_COMPANION_VISION/api" || true)" ])sh";
  next(vision, {.files = {{"api", "2"}, {"v.cost", "20"}}});
  const std::string bystander = next(repo, {.files = {{"api", "2"}}});
  const Json result = bisect();
  expect_nobody_blamed(result, "inconclusive");
  EXPECT_EQ(result["narrowed"]["bad"], bystander);
  EXPECT_EQ(result["unexplained"].size(), 1U);
}

class BisectSources : public Bisect {
 protected:
  BisectSources() {
    suite = ", sources: [bench/*]";
    pad(repo, 1);
  }

  void expect_excused(const std::string& sha) {
    pad(repo, 2);
    const Json result = bisect();
    expect_nobody_blamed(result, "benchmark_changed");
    EXPECT_EQ(result["benchmark_changes"].at(0)["commits"][0], sha);
  }
};

TEST_F(BisectSources, ALargerInputIsNoRegression) {
  expect_excused(cost(repo, "bench/input.cost", 50));
}

TEST_F(BisectSources, FirstLooksPastALargerChangeOfTheBenchmark) {
  const std::string slow = cost(repo, "base.cost", 115);
  pad(repo, 6);
  cost(repo, "bench/input.cost", 200);
  expect_culprit(bisect({"--first"}), {slow});
}

TEST_F(BisectSources, NorIsItBesideAHarmlessChangeToTheCode) {
  expect_excused(repo.commit({.files = {{"bench/input.cost", "50"}, {"code", "tidier"}}}));
}

TEST_F(BisectSources, NorIfTheParentDoesNotBuildWithTheNewBenchmark) {
  build = "test ! -e bench/uses || test -e offers";
  expect_excused(
      repo.commit({.files = {{"bench/uses", ""}, {"offers", ""}, {"base.cost", "150"}}}));
}

TEST_F(BisectSources, ACommitThatSlowsTheCodeTooIsBlamedForThatPartAlone) {
  const std::string slow =
      repo.commit({.files = {{"bench/input.cost", "100"}, {"base.cost", "140"}}});
  EXPECT_NEAR(expect_culprit(bisect(), {slow})["change_pct"].get<double>(), 20, 0.5);
}

TEST_F(Bisect, IncrementalBuildsAreReusedAndTheCulpritIsConfirmedOnCleanOnes) {
  project = ", incremental: true";
  build =
      R"(if [ -e objects ]; then echo reused >> "$PERFSHERIFF_CONFIG_DIR/started"; fi; :>objects)";
  pad(repo, 1);
  const std::string slow = cost(repo, "base.cost", 120);
  pad(repo, 14);
  const process::CommandResult result = box.run(command());
  EXPECT_THAT(result.out, HasSubstr("The culprit is " + slow));
  EXPECT_THAT(result.err, HasSubstr("on clean builds"));
  EXPECT_GT(started("reused"), 0);
}

// The first build of one commit is spoilt, as by a stale object file.
TEST_F(Bisect, WhatAStaleIncrementalBuildShowsIsNotBelieved) {
  project = ", incremental: true";
  pad(repo, 2);
  repo.commit({.files = {{"unlucky", ""}}});
  const std::string slow =
      repo.commit({.files = {{"unlucky", std::nullopt}, {"base.cost", "120"}}});
  build = R"sh(rm -f stale.cost
    if [ -e unlucky ] && mkdir "$PERFSHERIFF_CONFIG_DIR/once"; then echo 20 > stale.cost; fi)sh";
  const Json result = bisect();
  expect_culprit(result, {slow});
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("clean builds were searched"));
}

}  // namespace
}  // namespace perfsheriff
