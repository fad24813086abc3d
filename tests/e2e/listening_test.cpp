// What is heard and what is not; whose code may run; and commands from a terminal.

#include <unistd.h>

#include "bot/net/url.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/e2e/control_room.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

constexpr const char* kFinishedRun = R"({"action": "completed",
  "repository": {"full_name": "acme/widgets"},
  "workflow_run": {"workflow_id": 7, "path": ".github/workflows/wheels.yml", "event": "push",
    "head_branch": "main", "status": "completed", "conclusion": "success",
    "head_repository": {"full_name": "acme/widgets"}}})";

class Listening : public ControlRoom {
 protected:
  void SetUp() override {
    configure();
    good = commit(10);
  }

  void once() const { box.ok({"serve", "--once"}); }
  std::size_t replies() const { return github.state().count_requests("POST", "*/comments"); }
};

TEST_F(Listening, AForgeryAnEditAndARedeliveryChangeNothing) {
  const std::int64_t thread = github.add_issue({.body = std::string(20'000, 'x')});
  start_daemon(Way::Webhook);
  const std::int64_t other = github.add_comment(thread, kMaintainer, "/perf status");
  EXPECT_EQ(deliver("issue_comment", github.comment_event(other), "guessed"), 401);
  EXPECT_EQ(deliver("issue_comment", github.comment_event(other, "edited")), 200);
  EXPECT_EQ(deliver("issue_comment", replace_all(github.comment_event(other), "acme/", "else/")),
            200);
  EXPECT_EQ(deliver("issue_comment", "{"), 400);
  EXPECT_EQ(deliver("ping", "{}"), 200);

  const std::int64_t help = github.add_comment(thread, kMaintainer, "/perf help");
  const std::string form = "payload=" + net::percent_encode(github.comment_event(help));
  EXPECT_EQ(deliver("issue_comment", form, kSecret, "application/x-www-form-urlencoded"), 202);
  await_reply(help, "| Command |");
  deliver("issue_comment", github.comment_event(help));
  ask(thread, "/perf cancel", "Nothing is running");
  EXPECT_EQ(replies(), 2U);

  // The poll catches up on the one that never arrived, and repeats none of the others.
  daemon.reset();
  github.edit()->faults.clear();
  once();
  EXPECT_THAT(reply_to(other), HasSubstr("Nothing is running"));
  EXPECT_EQ(replies(), 3U);
}

TEST_F(Listening, WithNoSecretNobodyIsHeard) {
  box.environment.erase("PERFSHERIFF_WEBHOOK_SECRET");
  start_daemon(Way::Webhook);
  EXPECT_EQ(deliver("ping", "{}", ""), 403);
}

TEST_F(Listening, NewsOfABuildStartsAPoll) {
  start_daemon(Way::Webhook);
  for (const auto& [event, body] :
       std::map<std::string, std::string>{{"push", R"({"ref": "refs/heads/main"})"},
                                          {"release", R"({"action": "published"})"},
                                          {"repository_dispatch", R"({"action": "nightly"})"}}) {
    const std::string measured = box.repo.commit().substr(0, 7) + " on local: measured";
    EXPECT_EQ(deliver(event, body), 202);
    EXPECT_TRUE(eventually([&] { return box.ok({"status"}).find(measured) != std::string::npos; }));
  }
  EXPECT_EQ(deliver("push", R"({"ref": "refs/heads/other"})"), 200);
  EXPECT_EQ(deliver("push", R"({"ref": "refs/heads/main", "repository": {"full_name": "a/b"}})"),
            200);
  EXPECT_EQ(deliver("workflow_run", kFinishedRun), 200);
}

TEST_F(Listening, OnlyASuccessOfTheWatchedWorkflowStartsAPoll) {
  configure("nightly: {source: workflow, workflow: wheels.yml}");
  start_daemon(Way::Webhook);
  for (const auto& [ours, other] :
       std::map<std::string, std::string>{{"wheels.yml", "lint.yml"},
                                          {R"("success")", R"("failure")"},
                                          {R"("main")", R"("topic")"},
                                          {R"("head_repository": {"full_name": "acme)",
                                           R"("head_repository": {"full_name": "eve)"},
                                          {"acme/", "else/"}}) {
    EXPECT_EQ(deliver("workflow_run", replace_all(kFinishedRun, ours, other)), 200) << other;
  }
  EXPECT_EQ(deliver("push", R"({"ref": "refs/heads/main"})"), 200);
  EXPECT_EQ(deliver("workflow_run", kFinishedRun), 202);
}

TEST_F(Listening, PollingReplaysNothingOldNorEditedAndMissesNothingLate) {
  const std::int64_t thread = github.add_issue({});
  github.add_comment(thread, kMaintainer, "/perf help");
  once();
  const std::int64_t seen = github.add_comment(thread, kMaintainer, "Hello");
  const std::int64_t late = github.add_comment(thread, kMaintainer, "/perf status");
  const std::int64_t edited = github.add_comment(thread, kMaintainer, "/perf help");
  github.edit()->comments.at(edited).updated_at += 5s;
  const FakeGitHub::Comment lagging = github.edit()->comments.extract(late).mapped();
  once();
  EXPECT_EQ(replies(), 0U);

  github.edit()->comments.at(seen).body = "/perf help";
  github.edit()->comments[late] = lagging;
  github.edit()->page_size = 1;
  once();
  EXPECT_THAT(reply_to(late), HasSubstr("Nothing is running"));
  EXPECT_EQ(replies(), 1U);
}

TEST_F(Listening, AQuietRepositoryCostsNoQuota) {
  start_daemon(Way::Polling);
  EXPECT_TRUE(eventually([&] { return github.state().count_requests("GET", "*/issues") >= 3; }));
  const auto requests = github.state().requests;
  EXPECT_EQ(requests.at(requests.size() - 1).status, 304);
  EXPECT_EQ(requests.at(requests.size() - 2).status, 304);
}

TEST_F(Listening, AnotherBranchsInstanceAnswersOnlyItsOwnPullRequestsOrItsName) {
  box.repo.git({"branch", "release"});
  configure("project: {repo: repo, branch: release, name: rel}");
  once();
  const std::int64_t issue = github.add_issue({});
  const std::int64_t to_main = open_pull_request(10);
  const std::int64_t to_release = open_pull_request(11);
  github.edit()->issues.at(to_release).pull->base_branch = "release";
  say(issue, "/perf help");
  say(to_main, "/perf help", "eve");
  const std::int64_t named = say(issue, "/perf help project=rel");
  const std::int64_t own = say(to_release, "/perf help");
  once();
  EXPECT_NE(reply_to(named), "");
  EXPECT_NE(reply_to(own), "");
  EXPECT_EQ(replies(), 2U);
}

TEST_F(Listening, AHeadThatMovedAfterTheCommandIsNotMeasured) {
  once();
  const std::int64_t pull = open_pull_request(13, "eve/widgets");
  const std::int64_t compare = say(pull, "/perf compare");
  const Time later = system_clock().now() + 2s;
  github.edit()->issues.at(pull).updated_at = later;
  github.edit()->issues.at(pull).pull->pushed_at = later;
  const std::string runs = read_file(box.scratch / "runs");
  once();
  EXPECT_THAT(reply_to(compare), HasSubstr("then ask again"));
  EXPECT_EQ(read_file(box.scratch / "runs"), runs);
}

TEST_F(Listening, AForksCodeIsRefusedWithoutAnAccountHoweverItIsNamed) {
  once();
  const std::int64_t pull = open_pull_request(13, "eve/widgets");
  const std::string head = github.state().issues.at(pull).pull->head;
  const std::vector<std::int64_t> commands{
      say(pull, "/perf compare"), say(pull, "/perf compare main.." + head),
      say(pull, fmt::format("/perf bisect main..refs/pull/{}/head", pull))};
  const std::string runs = read_file(box.scratch / "runs");
  once();
  for (const std::int64_t id : commands) EXPECT_THAT(reply_to(id), HasSubstr("comes from a fork"));
  EXPECT_EQ(read_file(box.scratch / "runs"), runs);
  EXPECT_THAT(github.state().statuses, IsEmpty());
}

TEST_F(Listening, AForksCodeIsRefusedUnderRootAndOnALocalBranch) {
  once();
  configure("testbeds: [{name: local, canaries: false, user: root}]");
  const std::int64_t pull = open_pull_request(13, "eve/widgets");
  box.repo.git({"branch", "eves-idea", github.state().issues.at(pull).pull->head});
  const std::int64_t compare = say(pull, "/perf compare");
  once();
  EXPECT_THAT(reply_to(compare), HasSubstr("comes from a fork"));
}

TEST_F(Listening, CancelReachesACommandThatIsStillBeingChecked) {
  once();
  const std::int64_t thread = github.add_issue({});
  github.fail({.path = "*/permission"});
  box.scratch.write("hold", "");  // Else a late `cancel` might find the comparison done.
  const std::int64_t compare = say(thread, "/perf compare main..main");
  say(thread, "/perf cancel");
  once();
  EXPECT_THAT(reply_to(compare), HasSubstr("was cancelled"));
}

TEST_F(Listening, ACommandThatComesWithAClosingIsCarriedOut) {
  file_a_case();
  const std::int64_t noise = say(kIssue, "/perf noise");
  set_open_by_hand(false);
  once();
  EXPECT_THAT(reply_to(noise), HasSubstr("Closed as noise"));
  EXPECT_TRUE(case_becomes("noise"));
  EXPECT_FALSE(github.state().issues.at(kIssue).open);
}

TEST_F(Listening, AForksCodeRunsInAWorkspaceThatIsThenDeleted) {
  SKIP_UNLESS(getuid() == 0, "root, to run code under another account");
  fs::permissions(box.scratch.path(), fs::perms::others_exec | fs::perms::others_read,
                  fs::perm_options::add);
  fs::permissions(box.scratch.write("runs", ""), fs::perms::all);
  configure(
      "testbeds: [{name: local, canaries: false}, {name: jail, canaries: false, user: nobody}]");
  once();
  const std::string nightly_runs = read_file(box.scratch / "runs");
  const std::int64_t pull = open_pull_request(13, "eve/widgets");
  say(pull, "/perf compare");
  once();
  EXPECT_THAT(check_comment(pull), HasSubstr("30.0% slower"));
  EXPECT_THAT(check_comment(pull), HasSubstr("on local gave no result"));
  const std::string runs = read_file(box.scratch / "runs").substr(nightly_runs.size());
  for (const std::string_view directory : split(trim(runs), '\n')) {
    EXPECT_THAT(std::string(directory), HasSubstr("/jobs/"));
    EXPECT_FALSE(fs::exists(directory)) << directory;
  }
}

using Terminal = ControlRoom;

TEST_F(Terminal, GivesCommandsWithAndWithoutADaemon) {
  file_a_case();
  EXPECT_THAT(box.ok({"comment", "1", "/perf rerun"}), HasSubstr("30.0% slower"));
  EXPECT_THAT(box.ok({"comment", "#1", "compare", good + "..main"}), HasSubstr("30.0% slower"));
  EXPECT_EQ(box.run({"comment", "1", "/perf rerum"}).status, 2);
  EXPECT_EQ(box.run({"comment", "1", "/perf verify nowhere"}).status, 2);
  EXPECT_THAT(box.run({"comment", "1", "rerun tests=docs/perf"}).err,
              HasSubstr("no benchmark matches"));
  EXPECT_EQ(box.run({"comment", "9", "/perf help"}).status, 2);

  start_daemon(Way::Polling);
  EXPECT_THAT(box.ok({"comment", "1", "/perf verify"}), HasSubstr("does not fix it"));
  EXPECT_THAT(box.ok({"comment", "1", "/perf accept expected", "--json"}),
              HasSubstr("\"done\": true"));
  EXPECT_TRUE(issue_becomes(false));
  EXPECT_THAT(github.state().comments, IsEmpty());
}

}  // namespace
}  // namespace perfsheriff
