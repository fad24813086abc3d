// The daemon on projects whose builds are no pure function of their commit. The benchmark `sort`
// takes the product of the numbers in the files *.factor of its checkout.

#include <algorithm>

#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;

constexpr const char* kPrintFigure = R"sh(
cat *.factor | awk 'BEGIN { time = 1 } { time *= $1 } END { print "sort," time }')sh";
// Sets $n to the number of this build, from 1.
constexpr const char* kCountBuilds = R"sh(
echo >> "$PERFSHERIFF_CACHE/builds"; n=$(wc -l < "$PERFSHERIFF_CACHE/builds")
)sh";

class Blame : public ::testing::Test {
 protected:
  Blame() { box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken; }

  // Measures the first night.
  void start(const std::string& build, const std::string& run = kPrintFigure) {
    box.scratch.write("build", build);
    box.scratch.write("run", run);
    box.configure(
        fmt::format("project: {{repo: repo, build: '. $PERFSHERIFF_CONFIG_DIR/build'}}\n"
                    "suites: [{{name: ops, run: '. $PERFSHERIFF_CONFIG_DIR/run'}}]\n"
                    "report: {{cc: ['@on-call']}}\ngithub: {{repo: {}, api_url: '{}'}}\n",
                    FakeGitHub::kRepo, github.api_url()));
    base = factor("base", "1");
    night();
  }
  std::string factor(const std::string& name, const std::string& value) {
    return box.repo.commit({"Change " + name, {{name + ".factor", value + "\n"}}});
  }
  std::string pad(int count) {
    for (int made = 1; made < count; ++made) box.repo.commit();
    return box.repo.commit();
  }
  std::string revert(const std::string& sha) {
    box.repo.git({"revert", "--no-commit", sha});
    return box.repo.commit({.subject = "Take another way"});
  }
  void night() const { box.ok({"serve", "--once"}); }

  FakeGitHub::Issue only_issue() const {
    const auto issues = github.state().issues;
    if (issues.size() != 1)
      throw give_up("{} issues. {}", issues.size(), box.ok({"cases", "--all"}));
    return issues.begin()->second;
  }
  void expect_blamed(const std::string& sha) const {
    EXPECT_THAT(only_issue().title, HasSubstr("slower since " + sha.substr(0, 7)));
  }
  void expect_verdict(const std::string& verdict) const {
    EXPECT_THAT(only_issue().body, HasSubstr(R"("verdict": ")" + verdict));
    EXPECT_THAT(only_issue().body, HasSubstr(R"("result": [])"));
  }
  std::string say(const std::string& command) const { return box.ok({"comment", "1", command}); }

  FakeGitHub github;
  Sandbox box;
  std::string base;
};

// The build installs the newest version of the package `codec`, unless the commit pins one.
class BlameDependency : public Blame {
 protected:
  BlameDependency() {
    box.scratch.write("newest", "1.0");
    start(R"sh(version=$(cat pin 2>/dev/null || cat "$PERFSHERIFF_CONFIG_DIR/newest")
      mkdir -p "$PERFSHERIFF_PREFIX/lib/python3/site-packages/codec-$version.dist-info"
      echo $version > codec.factor)sh");
    box.scratch.write("newest", "1.3");
  }
};

TEST_F(BlameDependency, OneIssueNamesThePackageAndClosesWhenItRecovers) {
  pad(5);
  night();
  expect_verdict("dependency");
  const std::string body = only_issue().body;
  EXPECT_THAT(body.substr(0, body.find("<details")), HasSubstr("codec was 1.0, and is 1.3"));
  EXPECT_THAT(body, HasSubstr("cc @on-call"));
  EXPECT_THAT(only_issue().title, HasSubstr("dependency"));

  pad(1);
  night();
  EXPECT_TRUE(only_issue().open);
  box.scratch.write("newest", "1.01");
  pad(2);
  night();
  EXPECT_FALSE(only_issue().open);
}

TEST_F(BlameDependency, RerunAndVerifyUseBuildsOfOneDay) {
  pad(1);
  night();
  const std::string rerun = say("/perf rerun");
  EXPECT_THAT(rerun, Not(HasSubstr("30.0% slower")));
  EXPECT_THAT(rerun, HasSubstr("codec was 1.0, and is 1.3"));
  EXPECT_THAT(say("/perf verify"), HasSubstr("does not fix it"));
  box.repo.commit({.files = {{"pin", "1.0"}}});
  EXPECT_THAT(say("/perf verify"), HasSubstr("fixes it"));
}

TEST_F(BlameDependency, ACulpritOfTheSameNightGetsItsOwnShareAndIssue) {
  pad(2);
  const std::string slow = factor("own", "1.5");
  pad(2);
  night();
  std::vector<std::string> titles;
  for (const auto& [number, issue] : github.state().issues) titles.push_back(issue.title);
  EXPECT_THAT(titles,
              testing::UnorderedElementsAre(HasSubstr("50.0% slower since " + slow.substr(0, 7)),
                                            testing::ContainsRegex("30.0% slower.*dependency")));
}

TEST_F(Blame, BuildsThatDifferByChanceAreReportedOnceAndHideNoLargeRegression) {
  start(kCountBuilds + std::string(R"sh(
    if [ -e unlucky ] && mkdir "$PERFSHERIFF_CACHE/$PERFSHERIFF_COMMIT" || [ $((n % 5)) = 4 ]
    then echo 1.12 > luck.factor; fi)sh"));
  for (int time = 0; time < 2; ++time) {
    pad(3);
    box.repo.commit({.files = {{"unlucky", ""}}});
    night();
    box.repo.commit({.files = {{"unlucky", std::nullopt}}});
    night();
    expect_verdict("unstable_build");
    EXPECT_TRUE(only_issue().open);
  }
  pad(2);
  const std::string slow = factor("own", "2");
  pad(2);
  night();
  ASSERT_THAT(github.state().issues, SizeIs(2));
  EXPECT_THAT(github.state().issues.at(2).title, HasSubstr("since " + slow.substr(0, 7)));
}

TEST_F(Blame, AColdCheckoutIsNoChange) {
  start(
      "true",
      R"sh(echo >> runs; [ $(wc -l < runs) -gt 4 ] && echo 1 > jit.factor || echo 1.5 > jit.factor)sh" +
          std::string(kPrintFigure));
  const std::string same = pad(4);
  EXPECT_THAT(box.ok({"compare", base, same}), Not(HasSubstr("50.0%")));
  const std::string slow = factor("own", "1.2");
  pad(5);
  night();
  expect_blamed(slow);
}

TEST_F(Blame, AnOutagePutsTheSearchOffUntilTheNextServe) {
  start(kCountBuilds +
        std::string(R"sh([ $n -le 2 ] || [ ! -e "$PERFSHERIFF_CONFIG_DIR/down" ])sh"));
  pad(9);
  const std::string slow = factor("own", "1.2");
  pad(6);
  box.scratch.write("down", "");
  night();
  EXPECT_THAT(github.state().issues, IsEmpty());
  EXPECT_THAT(box.ok({"status"}), HasSubstr("waiting for an outage to end"));
  fs::remove(box.scratch / "down");
  night();
  expect_blamed(slow);
}

TEST_F(Blame, ASearchGoesOnWhenItsWorkspaceIsDeleted) {
  start(R"sh(if [ -e "$PERFSHERIFF_CONFIG_DIR/hold" ] && [ ! -e tip ]; then
      touch "$PERFSHERIFF_CACHE/held"
      while [ -e "$PERFSHERIFF_CONFIG_DIR/hold" ]; do sleep 0.02; done
      touch made
    fi)sh");
  pad(3);
  const std::string slow = factor("own", "1.2");
  pad(2);
  box.repo.commit({.files = {{"tip", ""}}});
  box.scratch.write("hold", "");
  Running daemon = box.start({"serve", "--once"});
  const fs::path workspace = box.scratch / ".perfsheriff/workspace";
  ASSERT_TRUE(eventually([&] { return fs::exists(workspace / "cache/held"); })) << daemon.log();
  fs::remove_all(workspace);
  fs::remove(box.scratch / "hold");
  EXPECT_EQ(daemon.wait(), 0) << daemon.log();
  night();
  expect_blamed(slow);
}

TEST_F(BlameDependency, AKeptBuildThatIsLostIsNoEvidence) {
  box.scratch.write("build", read_file(box.scratch / "build") + R"sh(
    if [ -e "$PERFSHERIFF_CONFIG_DIR/hold" ] && [ -e early ]; then
      touch "$PERFSHERIFF_CACHE/held"
      while [ -e "$PERFSHERIFF_CONFIG_DIR/hold" ]; do sleep 0.02; done
    fi)sh");
  box.repo.commit({.files = {{"early", ""}}});
  box.repo.commit({.files = {{"early", std::nullopt}}});
  box.scratch.write("hold", "");
  Running daemon = box.start({"serve", "--once"});
  const fs::path workspace = box.scratch / ".perfsheriff/workspace";
  ASSERT_TRUE(eventually([&] { return fs::exists(workspace / "cache/held"); })) << daemon.log();
  fs::remove_all(workspace);
  fs::remove(box.scratch / "hold");
  EXPECT_EQ(daemon.wait(), 0) << daemon.log();
  night();
  for (const auto& [number, issue] : github.state().issues) {
    EXPECT_THAT(issue.body, HasSubstr(R"("result": [])"));
  }
  EXPECT_THAT(box.ok({"cases", "--state", "bisecting"}), HasSubstr("No "));
}

TEST_F(Blame, ABuildThatInstallsOutsideItsPrefixIsNoChangeInTheMachine) {
  start(R"sh(cat *.factor > "$PERFSHERIFF_CACHE/installed")sh",
        R"sh(echo "sort,$(cat "$PERFSHERIFF_CACHE/installed")")sh");
  factor("base", "1.3");
  night();
  EXPECT_THAT(only_issue().body, HasSubstr("installs outside its prefix"));
  EXPECT_THAT(box.ok({"status"}), HasSubstr("same code"));
}

TEST_F(Blame, AChangeInTheMachineIsStillDismissed) {
  box.scratch.write("speed", "1");
  start("true", R"sh(echo "sort,$(cat "$PERFSHERIFF_CONFIG_DIR/speed")")sh");
  box.scratch.write("speed", "1.3");
  pad(1);
  night();
  EXPECT_THAT(github.state().issues, IsEmpty());
  EXPECT_THAT(box.ok({"show", "1"}), HasSubstr("environment"));
}

TEST_F(Blame, TheLandingThatStandsIsBlamed) {
  start("true");
  const std::string first = factor("own", "1.2");
  pad(9);
  const std::string again = revert(revert(first));
  pad(3);
  night();
  expect_blamed(again);
}

TEST_F(Blame, TheLargestRegressionIsFiledBeforeLesserOnesAreSought) {
  start(R"sh(while [ -e early ] && [ -e "$PERFSHERIFF_CONFIG_DIR/down" ]; do sleep 0.02; done)sh");
  const std::string lesser =
      box.repo.commit({.files = {{"early", ""}, {"lesser.factor", "1.1\n"}}});
  box.repo.commit({.files = {{"early", std::nullopt}}});
  pad(10);
  const std::string large = factor("large", "3");
  pad(3);
  box.scratch.write("down", "");
  Running daemon = box.start({"serve", "--once"});
  ASSERT_TRUE(eventually([&] { return !github.state().issues.empty(); })) << daemon.log();
  expect_blamed(large);
  fs::remove(box.scratch / "down");
  EXPECT_EQ(daemon.wait(), 0);
  ASSERT_THAT(github.state().issues, SizeIs(2));
  EXPECT_THAT(github.state().issues.at(2).title, HasSubstr("since " + lesser.substr(0, 7)));
}

TEST_F(Blame, AnIssueLeadsWithTheSlowdownAndWarnsOfAChangedBenchmark) {
  start(
      "true",
      R"sh(echo "sort,$(cat base.factor)"; echo "hash,$(cat bench/size 2>/dev/null || echo 9)")sh");
  box.repo.commit({.files = {{"base.factor", "1.1"}, {"bench/size", "1"}}});
  night();
  const FakeGitHub::Issue issue = only_issue();
  EXPECT_THAT(issue.title, HasSubstr("`sort` is 10.0% slower"));
  EXPECT_THAT(issue.body, HasSubstr("**`sort` is 10.0% slower**"));
  EXPECT_THAT(issue.body, testing::ContainsRegex("--tests '?sort"));
  EXPECT_THAT(issue.body, HasSubstr("It changes `bench/size`"));
}

}  // namespace
}  // namespace perfsheriff
