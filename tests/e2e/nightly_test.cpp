// The daemon over real git histories, with suites that print their figures from a file.

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;

class Nightlies : public ::testing::Test {
 protected:
  Nightlies() {
    box.configure();
    commit({{"sort", 10}, {"hash", 5}});
  }

  std::string commit(const std::map<std::string, double>& seconds,
                     const std::string& login = "dev") {
    return box.repo.commit({.files = {{"figures.json", figures(seconds)}},
                            .author = login,
                            .email = login + "@users.noreply.github.com"});
  }

  void night() const { box.ok({"serve", "--once"}); }
  Json json_of(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    return parse_json(box.ok(std::move(arguments)), "output");
  }
  Json open_cases() const { return json_of({"cases", "--state", "open"})["cases"]; }

  void use_github(const std::string& more = {}) {
    box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
    box.configure(fmt::format("github: {{repo: {}, api_url: \"{}\"}}\n{}", FakeGitHub::kRepo,
                              github.api_url(), more));
  }

  FakeGitHub github;
  Sandbox box;
};

TEST_F(Nightlies, WithoutGitHubTheIssueLivesInTheStore) {
  night();
  box.repo.commit();
  const std::string culprit = commit({{"sort", 13}, {"hash", 5}}, "slowpoke");
  box.repo.commit();
  night();

  const Json cases = open_cases();
  ASSERT_THAT(cases, SizeIs(1));
  EXPECT_EQ(cases[0]["culprit_commits"], Json::array({culprit}));
  const std::string issue = box.ok({"show", "1"});
  EXPECT_THAT(issue, HasSubstr("30.0% slower"));
  EXPECT_THAT(issue, HasSubstr("@slowpoke"));
  EXPECT_THAT(issue, Not(HasSubstr("@dev")));
  EXPECT_EQ(json_of({"show", "1"})["signals"][0]["name"], "sort");
  EXPECT_EQ(box.run({"show", "2"}).status, 2);
  EXPECT_THAT(box.run({"cases", "--state", "opne"}).err, HasSubstr("Did you mean 'open'?"));
}

TEST_F(Nightlies, EachCulpritGetsItsOwnCaseAndOnlyRegressionsAreFiled) {
  commit({{"sort", 10}, {"hash", 5}, {"scan", 8}});
  use_github();
  night();
  const std::string slow_sort = commit({{"sort", 13}, {"hash", 5}, {"scan", 8}});
  box.repo.commit();
  const std::string fast_scan = commit({{"sort", 13}, {"hash", 5}, {"scan", 2}});
  const std::string slow_hash = commit({{"sort", 13}, {"hash", 6}, {"scan", 2}});
  night();

  std::map<std::string, bool> filed;
  for (const Json& c : open_cases()) filed[c["culprit_commits"].at(0)] = c["filed"];
  EXPECT_EQ(filed, (std::map<std::string, bool>{
                       {slow_sort, true}, {slow_hash, true}, {fast_scan, false}}));
  EXPECT_THAT(github.state().issues, SizeIs(2));
}

TEST_F(Nightlies, ADryRunPrintsTheIssueAndALaterRunPostsIt) {
  use_github();
  night();
  commit({{"sort", 13}, {"hash", 5}});
  EXPECT_THAT(box.ok({"serve", "--once", "--dry-run"}), HasSubstr("30.0% slower"));
  EXPECT_EQ(github.state().count_requests("POST", "*"), 0U);
  EXPECT_THAT(json_of({"serve", "--once", "--dry-run"})["would_post"], SizeIs(1));

  night();
  ASSERT_THAT(github.state().issues, SizeIs(1));
  EXPECT_EQ(json_of({"show", "#1"})["number"], 1);
}

TEST_F(Nightlies, AnErrorAfterAWriteThatWorkedFilesNoSecondIssue) {
  use_github();
  night();
  commit({{"sort", 13}, {"hash", 5}});
  github.fail({.method = "POST", .path = "*/issues", .status = 502, .after_effect = true});
  night();
  EXPECT_THAT(github.state().issues, SizeIs(1));
  EXPECT_EQ(json_of({"status"})["unsent_messages"], 0);
}

TEST_F(Nightlies, AnIssueWaitsInTheOutboxUntilTheTokenIsFixed) {
  use_github();
  box.environment["GITHUB_TOKEN"] = "revoked-token";
  night();
  commit({{"sort", 13}, {"hash", 5}});
  const process::CommandResult refused = box.run({"serve", "--once"});
  EXPECT_EQ(refused.status, 0);
  EXPECT_THAT(refused.err, Not(HasSubstr("revoked-token")));
  EXPECT_THAT(box.ok({"status"}), HasSubstr("outbox: sync of case 1, again in"));

  use_github();
  night();
  EXPECT_THAT(github.state().issues, SizeIs(1));
}

TEST_F(Nightlies, AFailedLookupOfPeopleDoesNotHoldBackTheIssue) {
  use_github("report: {cc: [\"@sheriffs\"]}");
  night();
  commit({{"sort", 13}, {"hash", 5}});
  github.fail({.path = "*/commits/*", .status = 429, .headers = {{"retry-after", "3000"}}});
  night();
  ASSERT_THAT(open_cases(), SizeIs(1));
  EXPECT_EQ(open_cases()[0]["filed"], true);
}

TEST_F(Nightlies, AfterReportWaitTheRangeIsFiledAndThenEditedInPlace) {
  use_github("report: {wait: 0s}");
  night();
  for (int i = 0; i < 6; ++i) box.repo.commit();
  const std::string culprit = commit({{"sort", 13}, {"hash", 5}});
  box.repo.commit();
  night();
  ASSERT_THAT(github.state().issues, SizeIs(1));
  EXPECT_THAT(github.state().issues.at(1).title, HasSubstr(culprit.substr(0, 7)));
  EXPECT_THAT(dump_json(json_of({"show", "1"})["timeline"]), HasSubstr("report.wait has passed"));
}

TEST_F(Nightlies, AFixedBuildCommandMeasuresTheTipAgain) {
  box.configure("project: {repo: repo, build: echo no compiler >&2; exit 7}");
  night();
  EXPECT_THAT(box.ok({"status"}), HasSubstr("no compiler"));
  box.configure();
  night();
  EXPECT_EQ(json_of({"status"})["nightlies"][0]["state"], "measured");
}

TEST_F(Nightlies, EachTestbedBuildsAndRunsWithItsOwnNameAndVariables) {
  box.configure(R"(
project:
  repo: repo
  env: {FLAVOUR: project, LEVEL: project}
  build: echo "$PERFSHERIFF_TESTBED-$FLAVOUR-$LEVEL" > built
suites:
  - {name: ops, env: {LEVEL: suite}, run: 'echo "$(cat built)+$PERFSHERIFF_TESTBED-$LEVEL,1"'}
testbeds:
  - {name: a, canaries: false, env: {FLAVOUR: own, LEVEL: own}}
  - {name: b, canaries: false}
  - {name: c, canaries: false})");
  night();
  const std::string history = box.ok({"export"});
  EXPECT_THAT(history, HasSubstr("a-own-own+a-suite"));
  EXPECT_THAT(history, HasSubstr("b-project-project+b-suite"));
  EXPECT_THAT(history, HasSubstr("c-project-project+c-suite"));
}

TEST_F(Nightlies, AFailedPollIsShownInStatus) {
  box.configure("project: {repo: repo, branch: trunk}");
  const process::CommandResult served = box.run({"serve", "--once"});
  EXPECT_EQ(served.status, 2);
  EXPECT_THAT(served.err, HasSubstr("trunk"));
  EXPECT_THAT(json_of({"status"})["last_poll"]["problem"].get<std::string>(), HasSubstr("trunk"));
}

}  // namespace
}  // namespace perfsheriff
