// Every command, given to the built daemon by webhook and by polling.

#include "core/base/files.h"
#include "tests/e2e/control_room.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;
using ::testing::SizeIs;

// What ends the reply to a command that has measured.
constexpr const char* kDone = "cc @mona";

class Commands : public ControlRoom, public ::testing::WithParamInterface<Way> {
 protected:
  void SetUp() override {
    file_a_case();
    start_daemon(GetParam());
  }
};

TEST_P(Commands, HelpStatusCcAndASlip) {
  const std::int64_t help = say(kIssue, "/perf help");
  await_reply(help, "`/perf accept REASON`");
  EXPECT_THAT(github.state().comments.at(help).reactions, ElementsAre("eyes"));
  EXPECT_THAT(
      ask(kIssue, "/perf cc @ann\n/perf status\n/perf rerum", "Did you mean `/perf rerun`?"),
      AllOf(HasSubstr("Added @ann."), HasSubstr("Case 1 is **open**")));
  EXPECT_TRUE(eventually(
      [&] { return github.state().issues.at(kIssue).body.find("cc @ann") != std::string::npos; }));
  ask(kIssue, "/perf rerun variant=flta", "Did you mean 'flat'?");
}

TEST_P(Commands, RerunIsQueuedThenEditedInPlaceAndCanBeCancelled) {
  box.scratch.write("hold", "");
  const std::int64_t first = say(kIssue, "/perf rerun");
  await_reply(first, "queued on `local`");
  const std::int64_t second = say(kIssue, "/perf rerun variant=flat");
  await_reply(second, "in place 2");
  EXPECT_THAT(ask(kIssue, "/perf status", "running on `local` (rounds 1 to"),
              HasSubstr("Time left: "));
  EXPECT_THAT(ask(kIssue, "/perf cancel", "Cancelled 2 tasks."), Not(HasSubstr("@")));
  await_reply(first, "was cancelled by mona");
  EXPECT_THAT(box.ok({"status"}), HasSubstr("Queue: empty"));

  fs::remove(box.scratch / "hold");
  EXPECT_THAT(ask(kIssue, "/perf rerun", kDone),
              AllOf(HasSubstr("30.0% slower"), Not(HasSubstr("hash"))));
  EXPECT_THAT(ask(kIssue, "/perf rerun variant=flat tests=h*", kDone),
              AllOf(HasSubstr("`hash` | 7.00 s | 7.00 s"), Not(HasSubstr("sort"))));
}

TEST_P(Commands, BisectAndCompareWorkOnAUsersReport) {
  const std::int64_t report = github.add_issue({.title = "It got slow", .author = "user"});
  EXPECT_THAT(ask(report, "/perf bisect " + good.substr(0, 8) + "..main", kDone),
              HasSubstr("**`sort` is 30.0% slower** since " + culprit.substr(0, 7)));
  EXPECT_THAT(ask(report, "/perf compare main..main", kDone), HasSubstr("2 unchanged"));
  ask(report, "/perf compare nowhere..main", "has no commit 'nowhere'");
  ask(report, "/perf noise", "is for an issue that perfsheriff has filed");
  EXPECT_THAT(ask(kIssue, "/perf bisect", kDone), HasSubstr("since " + culprit.substr(0, 7)));
  EXPECT_THAT(github.state().issues, SizeIs(2));
}

TEST_P(Commands, VerifyClosesOnlyForAFixOnTheBranch) {
  ask(kIssue, "/perf verify", "does not fix it");
  ask(kIssue, "/perf verify " + good, "never had the regression");
  const std::int64_t pull = open_pull_request(10);
  ask(kIssue, fmt::format("/perf verify #{}", pull), "stays open until");
  EXPECT_TRUE(github.state().issues.at(kIssue).open);

  box.scratch.write("hold", "");  // Else the nightly might find the fix first.
  box.repo.git({"merge", "--quiet", github.state().issues.at(pull).pull->head});
  const std::int64_t verify = say(kIssue, "/perf verify main");
  await_reply(verify, "on `local`");
  fs::remove(box.scratch / "hold");
  await_reply(verify, "so the case is closed");
  EXPECT_TRUE(issue_becomes(false));
  EXPECT_EQ(github.state().issues.at(kIssue).state_reason, "completed");
}

TEST_P(Commands, AcceptNoiseAndTheIssuesOwnButtons) {
  ask(kIssue, "/perf accept needed by @eve for #12", "Accepted at its measured size");
  EXPECT_TRUE(issue_becomes(false));
  EXPECT_THAT(box.ok({"cases", "--state", "accepted", "--markdown"}), HasSubstr("mona: needed by"));
  for (const auto& request : github.state().requests)
    EXPECT_THAT(request.body, Not(HasSubstr("@eve")));
  ask(kIssue, "/perf noise", "already accepted");

  set_open_by_hand(true);
  EXPECT_TRUE(case_becomes("open") && issue_becomes(true));
  ask(kIssue, "/perf noise", "Closed as noise");
  EXPECT_TRUE(case_becomes("noise") && issue_becomes(false));

  set_open_by_hand(true);
  EXPECT_TRUE(case_becomes("open") && issue_becomes(true));
  set_open_by_hand(false);
  EXPECT_TRUE(case_becomes("accepted") && issue_becomes(false));
  EXPECT_THAT(github.state().comments, SizeIs(6));
}

TEST_P(Commands, APullRequestIsComparedMarkedAndWaivedInAdvance) {
  const std::int64_t pull = open_pull_request(26);
  const std::string head = github.state().issues.at(pull).pull->head;
  ask(pull, "/perf accept too early", "let `/perf compare` finish first");
  say(pull, "/perf compare");
  ASSERT_TRUE(status_becomes(head, "failure"));
  EXPECT_THAT(check_comment(pull),
              AllOf(HasSubstr("100.0% slower"), HasSubstr(kDone), HasSubstr(culprit.substr(0, 7))));
  ask(pull, "/perf accept worth it", "Accepted in advance");
  EXPECT_TRUE(status_becomes(head, "success"));
  EXPECT_THAT(box.ok({"export"}), Not(HasSubstr(head)));

  github.edit()->issues.at(pull).pull->merged = true;
  github.edit()->commits[head] = {.author = "pat", .pulls = {pull}};
  box.repo.git({"merge", "--quiet", head});
  if (GetParam() == Way::Webhook) deliver("push", R"({"ref": "refs/heads/main"})");
  EXPECT_TRUE(case_becomes("accepted"));
  EXPECT_THAT(github.state().issues, SizeIs(2));
}

TEST_P(Commands, OutsidersBotsQuotesAndOtherProjectsStartNothing) {
  const std::string runs = read_file(box.scratch / "runs");
  const std::int64_t outsider = say(kIssue, "/perf rerun", "eve");
  say(kIssue, "/perf accept mine", "eve");
  github.edit()->roles["helper[bot]"] = "write";
  say(kIssue, "/perf rerun", "helper[bot]");
  say(kIssue, "> /perf rerun\n\n```\n/perf noise\n```");
  say(kIssue, "/perf rerun project=another");
  say(kIssue, "<!-- perfsheriff another comment 1 -->\n\n/perf rerun");
  const std::int64_t theirs =
      github.add_issue({.body = "<!-- perfsheriff another case 1 -->", .author = "sheriff"});
  say(theirs, "/perf help");
  ask(kIssue, "/perf status", "Nothing is running");

  EXPECT_THAT(reply_to(outsider), HasSubstr("write permission"));
  EXPECT_EQ(github.state().count_requests("POST", "*/comments"), 2U);
  EXPECT_EQ(github.state().count_requests("POST", "*/reactions"), 1U);
  EXPECT_EQ(read_file(box.scratch / "runs"), runs);
  EXPECT_TRUE(case_becomes("open"));
}

TEST_P(Commands, SurviveAFailingGitHub) {
  const std::map<std::string, std::string> soon{{"Retry-After", "1"}};
  github.fail({.method = "GET", .path = "*/issues/comments", .status = 200, .body = "[]"});
  github.fail({.path = "*/permission", .status = 403, .body = R"({"message": "Not accessible"})"});
  github.fail({.path = "*/permission", .status = 429, .headers = soon});
  github.fail({.path = "*/reactions", .status = 500});
  github.fail({.method = "POST", .path = "*/comments", .status = 403, .headers = soon});
  github.fail({.method = "POST", .path = "*/comments", .status = 502, .after_effect = true});
  github.fail({.method = "GET", .path = "*/1/comments", .status = 200, .body = "[]", .times = 2});
  const std::int64_t rerun = say(kIssue, "/perf rerun");
  await_reply(rerun, "30.0% slower");
  EXPECT_TRUE(eventually([&] { return box.ok({"status"}).find("Outbox") == std::string::npos; }));
  EXPECT_THAT(github.state().comments, SizeIs(2));
  EXPECT_THAT(github.state().comments.at(rerun).reactions, SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(By, Commands, ::testing::Values(Way::Webhook, Way::Polling),
                         [](const auto& way) {
                           return way.param == Way::Webhook ? "Webhook" : "Polling";
                         });

}  // namespace
}  // namespace perfsheriff
