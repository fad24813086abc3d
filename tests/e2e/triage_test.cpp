// Following up on issues with real git and `serve --once`: cherry-picks, named culprits, reminders.

#include "core/base/clock.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;
using ::testing::SizeIs;

class FollowingUp : public ::testing::Test {
 protected:
  FollowingUp() {
    box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
    github.edit()->roles = {{"mona", "write"}};
    good = set_time(10);
    box.repo.git({"branch", "release"});
    night("main");
  }

  std::string set_time(double seconds, const std::string& subject = "Change the sort") {
    return box.repo.commit({subject, {{"figures.json", figures({{"sort", seconds}})}}});
  }
  // Runs that branch's instance.
  void night(const std::string& branch, const std::string& more = {}) const {
    box.configure(fmt::format(
        "state_dir: state-{0}\nproject: {{repo: \"{1}\", branch: {0}, name: widgets-{0}}}\n"
        "github: {{repo: {2}, api_url: \"{3}\"}}\n{4}",
        branch, box.repo.path().string(), FakeGitHub::kRepo, github.api_url(), more));
    box.ok({"serve", "--once"});
  }
  std::string ask(std::int64_t number, const std::string& text) {
    github.add_comment(number, "mona", text);
    night("main");
    return github.state().comments_on(number).back().body;
  }
  FakeGitHub::Issue issue(std::int64_t number) const { return github.state().issues.at(number); }

  // Files issue 1 on main, and leaves the checkout on the release branch. Returns the culprit.
  std::string regress_on_main() {
    night("release");
    std::string culprit = set_time(13);
    night("main");
    box.repo.git({"checkout", "release"});
    box.repo.commit({"Set the version", {{"VERSION", "2.4"}}});
    return culprit;
  }

  FakeGitHub github;
  Sandbox box;
  std::string good;
};

TEST_F(FollowingUp, ACherryPickShowsTheWaiverOfItsOriginalAndDoesNotInheritIt) {
  box.repo.git({"cherry-pick", "-x", regress_on_main()});
  night("release");
  EXPECT_THAT(issue(2).body, AllOf(HasSubstr("It is the same change as"), HasSubstr("[#1]"),
                                   HasSubstr("is still open")));
  ask(1, "/perf accept Needed by @everyone");
  night("release");
  EXPECT_THAT(issue(2).body, HasSubstr("was accepted by mona: `Needed by @everyone`"));
  EXPECT_TRUE(issue(2).open);
  EXPECT_THAT(issue(1).body, Not(HasSubstr("same change")));
}

TEST_F(FollowingUp, ACherryPickWithoutATrailerIsFoundByItsDiffAndShowsTheFix) {
  box.repo.git({"cherry-pick", regress_on_main()});
  box.repo.git({"checkout", "main"});
  const std::string fix = set_time(10);
  night("main");
  night("release");
  EXPECT_THAT(issue(2).body, HasSubstr("was fixed by " + fix.substr(0, 7)));
}

TEST_F(FollowingUp, ATrailerIsOnlyAClaimAndOnlyTheBotsIssuesCount) {
  const std::string culprit = regress_on_main();
  const std::string trailer = "\n\n(cherry picked from commit " + culprit + ")";
  set_time(20, "Check the bounds" + trailer);
  github.edit()->issues.at(1).author = "stranger";
  night("release");
  EXPECT_THAT(issue(2).body, Not(HasSubstr("[#1]")));
  github.edit()->issues.at(1).author = "sheriff";
  night("release");
  EXPECT_THAT(issue(2).body, AllOf(HasSubstr("Its message calls it a cherry-pick of"),
                                   HasSubstr(R"("same_diff": false)")));
}

TEST_F(FollowingUp, ACommitOfTheRangeCanBeNamedEvenOnAMergedBranch) {
  box.repo.git({"checkout", "release"});
  const std::string elsewhere = box.repo.commit({"Set the version", {{"VERSION", "2.4"}}});
  box.repo.git({"checkout", "-b", "topic", good});
  // A benchmark that vanishes is not bisected, so its case has only a range.
  const std::string culprit =
      box.repo.commit({"Drop the sort", {{"figures.json", figures({{"hash", 1}})}}});
  box.repo.git({"checkout", "main"});
  box.repo.commit();
  box.repo.merge({"topic"});
  night("main");
  ASSERT_THAT(issue(1).body, HasSubstr(R"("result": [])"));

  const std::string later = box.repo.commit();
  for (const std::string& outside : {good, elsewhere, later}) {
    EXPECT_THAT(ask(1, "/perf blame " + outside), HasSubstr("is not in this case's range"));
  }
  EXPECT_THAT(ask(1, "/perf blame 0123456"), HasSubstr("was not done"));
  github.edit()->commits[culprit] = {.author = "ann"};
  EXPECT_THAT(box.ok({"comment", "1", "/perf blame " + culprit.substr(0, 7)}),
              HasSubstr("on your word"));
  night("main");
  EXPECT_THAT(issue(1).title, HasSubstr("since " + culprit.substr(0, 7)));
  EXPECT_THAT(issue(1).body, AllOf(HasSubstr("Named by"), HasSubstr("cc @ann")));

  set_time(10);
  night("main");
  EXPECT_FALSE(issue(1).open);
}

TEST_F(FollowingUp, ADuplicateIsVerifiedOnItsOwnIssue) {
  const auto set_times = [&](double sort, double hash) {
    box.repo.commit({"Tune", {{"figures.json", figures({{"sort", sort}, {"hash", hash}})}}});
  };
  // From a terminal, so that no nightly finds the fix first.
  const auto verify = [&](const std::string& id) {
    return box.ok({"comment", id, "/perf verify"});
  };
  for (const auto& [sort, hash] : {std::pair(10, 10), std::pair(13, 10), std::pair(13, 15)}) {
    set_times(sort, hash);
    night("main");
  }
  ask(2, "/perf duplicate #1");
  set_times(10, 15);
  EXPECT_THAT(verify("1"), HasSubstr("stays open for its duplicate #2"));
  EXPECT_THAT(ask(1, "/perf verify"), HasSubstr("only its duplicate `#2` still stands"));
  EXPECT_THAT(verify("2"), HasSubstr("does not fix it"));
  set_times(10, 10);
  EXPECT_THAT(verify("2"), HasSubstr("so the case is closed"));
  night("main");
  EXPECT_EQ(issue(1).state_reason, "completed");
  EXPECT_EQ(issue(2).state_reason, "not_planned");
}

TEST_F(FollowingUp, OneRunSendsTheReminderThatIsDueAndWaitsForNone) {
  set_time(13);
  night("main", "report: {remind_after: 50s}");
  EXPECT_THAT(github.state().comments_on(1), IsEmpty());
  system_clock().sleep(1s);
  for (int run = 0; run < 2; ++run) {
    night("main", "report: {remind_after: 1s}");
    ASSERT_THAT(github.state().comments_on(1), SizeIs(1));
  }
  EXPECT_THAT(github.state().comments_on(1)[0].body, HasSubstr("**Reminder:**"));
}

}  // namespace
}  // namespace perfsheriff
