// The end of a case's life, as the daemon sees it by itself.

#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;

class Closing : public ::testing::Test {
 protected:
  Closing() {
    box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
    configure();
    set_time(10);
    night();
  }

  void configure(const std::string& more = {}) const {
    box.configure(fmt::format("github: {{repo: {}, api_url: \"{}\"}}\n{}", FakeGitHub::kRepo,
                              github.api_url(), more));
  }
  std::string set_time(double seconds, const std::string& subject = "Change the sort") {
    return box.repo.commit(
        {subject, {{"figures.json", figures({{"sort", seconds}, {"hash", 1}})}}});
  }
  void night() const { box.ok({"serve", "--once"}); }
  FakeGitHub::Issue issue() const { return github.state().issues.at(1); }
  std::vector<FakeGitHub::Comment> comments() const { return github.state().comments_on(1); }

  FakeGitHub github;
  Sandbox box;
};

TEST_F(Closing, AMeasuredFixClosesTheIssueAndItsReturnReopensIt) {
  set_time(13);
  night();
  box.repo.commit();
  const std::string fix = set_time(10, "Revert \"Change the sort\"");
  box.repo.commit();
  night();
  EXPECT_FALSE(issue().open);
  ASSERT_THAT(comments(), SizeIs(1));
  EXPECT_THAT(comments()[0].body, HasSubstr("**Fixed** by " + fix.substr(0, 7)));
  EXPECT_THAT(comments()[0].body, HasSubstr("| 30.0% slower | 13.0 s → 10.0 s | nothing |"));

  const std::string again = set_time(13);
  night();
  EXPECT_THAT(github.state().issues, SizeIs(1));
  EXPECT_TRUE(issue().open);
  EXPECT_THAT(issue().title, HasSubstr(again.substr(0, 7)));
  EXPECT_THAT(comments().back().body, HasSubstr("It has returned"));
}

TEST_F(Closing, GitTellsARevertAndAReturnFromAnotherCommitOfTheSameSize) {
  const std::string culprit = set_time(13, "Sort by insertion");
  night();
  box.repo.git({"revert", "--no-edit", culprit});
  night();
  set_time(13.1, "Check the bounds");
  night();
  ASSERT_THAT(github.state().issues, SizeIs(2));
  EXPECT_FALSE(issue().open);

  set_time(17, "Reland \"Sort by insertion\"");
  night();
  EXPECT_THAT(github.state().issues, SizeIs(2));
  EXPECT_TRUE(issue().open);
}

TEST_F(Closing, APartialRecoveryAMinusOneAndAVanishedBenchmarkAreNoFix) {
  set_time(14);
  night();
  for (const double seconds : {11.0, -1.0}) {
    set_time(seconds);
    night();
    EXPECT_TRUE(issue().open) << seconds;
  }
  box.repo.commit({.files = {{"figures.json", figures({{"hash", 1}})}}});
  night();
  EXPECT_TRUE(issue().open);
}

TEST_F(Closing, CasesCanBeListedSinceARelease) {
  const std::string old = set_time(13);
  night();
  box.repo.git({"tag", "v1"});
  const std::string recent = set_time(20);
  night();
  const std::string notes = box.ok({"cases", "--since", "v1", "--markdown"});
  EXPECT_THAT(notes, HasSubstr("- `sort` is 53.8% slower since " + recent.substr(0, 7)));
  EXPECT_THAT(notes, Not(HasSubstr(old.substr(0, 7))));
}

TEST_F(Closing, AStalledPipelineOpensOneIssueThatClosesItself) {
  configure("nightly: {stale_after: 1s}\nreport: {cc: [\"@on-call\"]}");
  system_clock().sleep(1100ms);
  night();
  night();
  ASSERT_THAT(github.state().issues, SizeIs(1));
  EXPECT_THAT(issue().title, HasSubstr("no new nightly has been seen"));
  EXPECT_THAT(issue().body, HasSubstr("@on-call"));

  box.repo.commit();
  night();
  EXPECT_THAT(github.state().issues, SizeIs(1));
  EXPECT_FALSE(issue().open);
}

}  // namespace
}  // namespace perfsheriff
