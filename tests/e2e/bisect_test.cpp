// `perfsheriff bisect` on one line of commits.

#include <csignal>

#include "core/base/files.h"
#include "tests/e2e/bisect_fixture.h"

namespace perfsheriff {
namespace {

constexpr double kExact = 0.5;  // In percentage points.

double change_of(const Json& culprit) { return culprit.at("change_pct").get<double>(); }

TEST_F(Bisect, NamesTheCommitCountsItsWorkAndLeavesTheCheckoutAlone) {
  const std::string parent = pad(repo, 6);
  const std::string slow = cost(repo, "base.cost", 130, "Ann");
  pad(repo, 9);
  scratch.write("repo/base.cost", "999");
  const std::string refs = repo.git({"for-each-ref"});

  const Json result = bisect();
  const Json culprit = expect_culprit(result, {slow});
  EXPECT_NEAR(change_of(culprit), 30, kExact);
  EXPECT_EQ(culprit["metrics"], Json({"work"}));
  EXPECT_EQ(culprit["author"], "Ann");
  EXPECT_EQ(culprit["parent"], parent);
  EXPECT_EQ(result["commits"], 16);
  EXPECT_EQ(result["builds"], started("build"));
  EXPECT_EQ(result["runs"], started("run"));
  EXPECT_LE(started("build"), 8);
  EXPECT_EQ(repo.git({"status", "--porcelain"}), "M base.cost");
  EXPECT_EQ(repo.git({"for-each-ref"}), refs);
  EXPECT_FALSE(fs::exists(repo.path() / ".git/worktrees"));
}

TEST_F(Bisect, NeedsNoConfigurationAndSpeaksPlainlyOnATerminal) {
  pad(repo, 2);
  const std::string slow = repo.commit(
      {.subject = "Copy \x1b[2Jtwice", .files = {{"base.cost", "125"}}, .author = "Ann"});
  pad(repo, 1);
  command();
  fs::remove(scratch / "perfsheriff.yaml");
  const process::CommandResult result =
      box.run({"bisect", "--repo", "repo", "--good", "HEAD~4", "--bad", "main", "--run",
               ". " + (scratch / "run").string()});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("The culprit is " + slow));
  EXPECT_THAT(result.out, HasSubstr("by Ann"));
  EXPECT_THAT(result.out, HasSubstr("work: 25.0% slower, from 100 s to 125 s"));
  EXPECT_THAT(result.out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(result.err, HasSubstr("2 of 4 commits left"));
  EXPECT_TRUE(fs::exists(scratch / "home/.cache/perfsheriff"));
  EXPECT_EQ(repo.git({"status", "--porcelain", "--ignored"}), "");
}

TEST_F(Bisect, ASlowdownThatIsPartlyWonBackHasTwoCulprits) {
  pad(repo, 1);
  const std::string slow = cost(repo, "base.cost", 130);
  pad(repo, 1);
  const std::string faster = cost(repo, "base.cost", 120);

  const Json culprits = bisect()["culprits"];
  ASSERT_EQ(culprits.size(), 2U) << dump_json(culprits);
  EXPECT_EQ(culprits[0]["commits"][0], slow);
  EXPECT_EQ(culprits[0]["effects"][0]["verdict"], "regressed");
  EXPECT_EQ(culprits[1]["commits"][0], faster);
  EXPECT_EQ(culprits[1]["effects"][0]["verdict"], "improved");
}

TEST_F(Bisect, AnUnbuildableStretchNamesAllCandidatesAndNoAuthor) {
  const std::string first = repo.commit({.files = {{"broken", ""}}});
  const std::string second = cost(repo, "base.cost", 120);
  const std::string third = repo.commit({.files = {{"broken", std::nullopt}}});
  pad(repo, 2);
  EXPECT_FALSE(expect_culprit(bisect(), {first, second, third}).contains("author"));
}

TEST_F(Bisect, EqualEndsAreNoChangeAndACreepBlamesNobody) {
  bad = pad(repo, 3);
  expect_nobody_blamed(bisect(), "no_change");
  for (int value = 101; value <= 116; ++value) bad = cost(repo, "base.cost", value);
  const Json result = bisect();
  expect_nobody_blamed(result, "gradual");
  EXPECT_NEAR(change_of(result["unexplained"].at(0)), 16, kExact);
}

TEST_F(Bisect, ACrashIsARegression) {
  run = "test ! -e crashes; figures";
  pad(repo, 2);
  const std::string crashing = repo.commit({.files = {{"crashes", ""}}});
  pad(repo, 2);
  const Json culprit = expect_culprit(bisect(), {crashing});
  EXPECT_EQ(culprit["effects"][0]["status"], "failed");
  EXPECT_EQ(change_of(culprit), 0);
}

TEST_F(Bisect, ATimeoutSaysNothingOfASize) {
  run = R"(if [ -e hangs ]; then sleep 999; fi; figures | sed 's/"value"/"unit": "B", &/')";
  const std::string hanging = repo.commit({.files = {{"hangs", ""}}});
  const Json culprit = expect_culprit(bisect({"--timeout", "2s"}), {hanging});
  EXPECT_EQ(culprit["effects"][0]["status"], "timeout");
  EXPECT_EQ(change_of(culprit), 0);
}

TEST_F(Bisect, ATimeoutIsAtLeastThatSlow) {
  run = R"(if [ -e hangs ]; then sleep 999; fi; figures | sed 's/"value"/"unit": "s", &/')";
  const std::string hanging = repo.commit({.files = {{"hangs", ""}}});
  const Json culprit = expect_culprit(bisect({"--timeout", "2s"}), {hanging});
  EXPECT_EQ(culprit["effects"][0]["status"], "timeout");
  EXPECT_GT(change_of(culprit), 0);
}

TEST_F(Bisect, ABenchmarkThatIsAbsentIsNeitherGoodNorBad) {
  run = "figures other none; if [ ! -e absent ]; then figures; fi";
  pad(repo, 2);
  repo.commit({.files = {{"absent", ""}}});
  pad(repo, 3);
  repo.commit({.files = {{"absent", std::nullopt}}});
  const std::string slow = cost(repo, "base.cost", 120);
  pad(repo, 1);
  expect_culprit(bisect(), {slow});
}

TEST_F(Bisect, TheCommitThatAddsTheBenchmarkIsNoCulprit) {
  pad(repo, 3);
  const std::string adding = repo.commit({.files = {{"exists", ""}}});
  const std::string quiet = pad(repo, 2);
  const std::string slow = cost(repo, "base.cost", 120);
  for (const char* without : {"figures other none", "false"}) {
    run = fmt::format("if [ -e exists ]; then figures; else {}; fi", without);
    bad = slow;
    const Json result = bisect({"--tests", "work"});
    expect_culprit(result, {slow});
    EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("start at " + adding.substr(0, 7)));
    bad = quiet;
    expect_nobody_blamed(bisect({"--tests", "work"}), "inconclusive");
  }
}

TEST_F(Bisect, AnEndThatDoesNotWorkIsReportedWithItsLog) {
  pad(repo, 3);
  run = "echo 'no such model' >&2; false";
  Json result = bisect();
  expect_nobody_blamed(result, "inconclusive");
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("no such model"));

  result = bisect({"--build", "echo 'no compiler' >&2; false"});
  expect_nobody_blamed(result, "inconclusive");
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("no compiler"));
}

TEST_F(Bisect, ASpentBudgetGivesTheNarrowedRange) {
  pad(repo, 20);
  const std::string slow = cost(repo, "base.cost", 130);
  pad(repo, 11);
  const Json result = bisect({"--budget", "49m"});
  expect_nobody_blamed(result, "inconclusive");
  EXPECT_EQ(result["builds"], 4);
  const Json& left = result["narrowed"];
  EXPECT_EQ(left["commits"], 8);
  const std::string range = left["good"].get<std::string>() + ".." + left["bad"].get<std::string>();
  EXPECT_THAT(repo.git({"rev-list", range}), HasSubstr(slow));
}

TEST_F(Bisect, TestsChooseAmongBenchmarks) {
  run = "figures; figures other/one extra";
  good = cost(repo, "a.extra", 10);
  cost(repo, "base.cost", 150);
  const std::string slow = cost(repo, "a.extra", 12);
  EXPECT_EQ(expect_culprit(bisect({"--tests", "oth*"}), {slow})["metrics"], Json({"other/one"}));
  EXPECT_THAT(refusal({"--tests", "nothing*"}), HasSubstr("no benchmark matches 'nothing*'"));
}

TEST_F(Bisect, SuitesWithTheirOwnBuildsShareOneAnswer) {
  more_suites = R"(, {name: size, build: 'cp size.txt built', run: 'echo "{\"schema\": 1, )"
                R"(\"measurements\": [{\"name\": \"size\", \"value\": $(<built)}]}"'})";
  good = cost(repo, "size.txt", 10);
  const std::string both = repo.commit({.files = {{"base.cost", "110"}, {"size.txt", "15"}}});
  pad(repo, 1);
  const std::string bigger = cost(repo, "size.txt", 18);

  const Json culprits = bisect()["culprits"];
  ASSERT_EQ(culprits.size(), 2U) << dump_json(culprits);
  EXPECT_EQ(culprits[0]["commits"][0], both);
  EXPECT_EQ(culprits[0]["metrics"], Json({"size", "work"}));
  EXPECT_EQ(culprits[1]["commits"][0], bigger);
}

TEST_F(Bisect, AFinishedSearchIsPrintedAgainInAnyFormAndRunsNothing) {
  pad(repo, 3);
  const std::string slow = cost(repo, "base.cost", 130);
  const std::string text = box.ok(command());
  EXPECT_THAT(text, testing::ContainsRegex(slow.substr(0, 7) + " +130 s"));
  EXPECT_THAT(text, HasSubstr("The search is stored in " + scratch.path().string()));
  const int runs = started("run");

  const Json result = bisect();
  expect_culprit(result, {slow});
  EXPECT_EQ(result["measured"]["builds"].back()["value"], 130);
  EXPECT_THAT(box.ok(command({"--issue"})), HasSubstr("slower since " + slow.substr(0, 7)));
  EXPECT_EQ(started("run"), runs);
  expect_culprit(bisect({"--again"}), {slow});
  EXPECT_GT(started("run"), runs);
}

TEST_F(Bisect, TheLargestCulpritIsPrintedAtOnceAndFirstStopsThere) {
  pad(repo, 2);
  const std::string lesser = cost(repo, "a.cost", 10);
  pad(repo, 9);
  const std::string large = cost(repo, "b.cost", 200);
  pad(repo, 2);
  EXPECT_EQ(expect_culprit(bisect({"--first"}), {large})["undone"], false);

  const process::CommandResult all = box.run(command());
  EXPECT_THAT(all.err, HasSubstr("The culprit is " + large));
  EXPECT_THAT(all.out, HasSubstr("The culprit is " + lesser));
}

TEST_F(Bisect, WhatIsUndoneWithinTheRangeIsListedLast) {
  const std::string first = cost(repo, "a.cost", 20);
  pad(repo, 10);
  const std::string revert = repo.commit({.files = {{"a.cost", std::nullopt}}});
  const std::string again = cost(repo, "a.cost", 20);
  pad(repo, 2);
  for (const std::vector<std::string>& options : {std::vector<std::string>{}, {"--first"}}) {
    std::vector<std::pair<std::string, bool>> listed;
    const Json result = bisect(options);
    for (const Json& culprit : result["culprits"])
      listed.emplace_back(culprit["commits"][0], culprit["undone"]);
    EXPECT_THAT(listed, ElementsAre(std::pair(again, false), std::pair(first, true),
                                    std::pair(revert, true)));
  }
}

TEST_F(Bisect, NoChangeShowsBothEndsAndSaysIfTheyRanTheSameCode) {
  cost(repo, "base.cost", 102);
  const std::string differing = box.ok(command());
  EXPECT_THAT(differing, HasSubstr("work: 100 s at the good end, 102 s at the bad end"));
  EXPECT_THAT(differing, Not(HasSubstr("same code")));

  scratch.write("installed/base.cost", "100");
  run = R"(cd "$PERFSHERIFF_CONFIG_DIR/installed"; figures)";
  const Json result = bisect({"--again"});
  expect_nobody_blamed(result, "no_change");
  EXPECT_EQ(result["same_code"], true);
  EXPECT_THAT(box.ok({"status"}), HasSubstr("same code"));
}

TEST_F(Bisect, AnOutageStopsItAndTheSameCommandGoesOn) {
  pad(repo, 9);
  const std::string slow = cost(repo, "base.cost", 130);
  pad(repo, 6);
  build =
      R"sh(cd "$PERFSHERIFF_CONFIG_DIR"; [ "$(grep -c build started)" -le 2 ] || [ -e back ])sh";
  const process::CommandResult stopped = box.run(command());
  EXPECT_EQ(stopped.status, 3);
  EXPECT_THAT(stopped.err, HasSubstr("waiting for an outage to end"));
  scratch.write("back", "");
  const Json result = bisect();
  expect_culprit(result, {slow});
  EXPECT_GT(result["failed_builds"], 0);
}

TEST_F(Bisect, ResumesAfterAKillWithoutRepeatingWork) {
  pad(repo, 5);
  const std::string slow = cost(repo, "base.cost", 130);
  pad(repo, 4);
  // The fourth build waits until the first process is dead.
  build = R"sh(cd "$PERFSHERIFF_CONFIG_DIR"
    while [ "$(grep -c build started)" = 4 ] && [ ! -e go ]; do sleep 0.02; done)sh";
  Running first = box.start(command());
  ASSERT_TRUE(eventually([&] { return started("build") == 4; })) << first.log();
  first.stop(SIGKILL);
  scratch.write("go", "");

  const Json result = bisect();
  expect_culprit(result, {slow});
  EXPECT_EQ(result["runs"], started("run"));
  EXPECT_LE(started("build"), result["builds"].get<int>() + 1);  // The one that was in flight.
}

TEST_F(Bisect, RefusesEndsThatAreNoRange) {
  const std::string first = good;
  bad = first;
  EXPECT_THAT(refusal(), HasSubstr("both ends are the same commit"));
  good = pad(repo, 2);
  EXPECT_THAT(refusal(), HasSubstr("wrong order"));
  repo.git({"switch", "-q", "--orphan", "other"});
  bad = repo.commit();
  EXPECT_THAT(refusal(), HasSubstr("no common ancestor"));
  bad = "v9";
  EXPECT_THAT(refusal(), HasSubstr("has no commit 'v9'"));
  EXPECT_THAT(refusal({"--threshold", "5"}), HasSubstr("--threshold"));
  EXPECT_THAT(refusal({"--suite", "mian"}), HasSubstr("Did you mean 'main'?"));
  EXPECT_THAT(refusal({"--repo", "nope"}), HasSubstr("nope: no such directory"));
  EXPECT_THAT(refusal({"--repo", repo.url() + "-nope"}), HasSubstr("nope: no such directory"));
  EXPECT_EQ(started("build"), 0);
}

}  // namespace
}  // namespace perfsheriff
