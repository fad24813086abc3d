// The pull request check, through the built daemon and a stand-in for GitHub.

#include <csignal>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/e2e/control_room.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;
using ::testing::SizeIs;

class PullChecks : public ControlRoom {
 protected:
  void begin(const std::string& mode = "all", const std::string& more = {}) {
    configure(fmt::format("pull_requests: {{check: {}}}\n{}", mode, more));
    good = commit(10);
    once();
  }
  void once() const { box.ok({"serve", "--once"}); }
  std::string head_of(std::int64_t pull) const { return github.state().issues.at(pull).pull->head; }
  std::string result_of(std::int64_t pull) const { return status_of(head_of(pull)).state; }

  // Replaces the pull request's only commit.
  std::string force_push(std::int64_t pull, const TestCommit& content) {
    box.repo.git({"checkout", "--quiet", "--detach", good});
    const std::string head = box.repo.commit(content);
    box.repo.git({"checkout", "--quiet", "main"});
    box.repo.git({"update-ref", fmt::format("refs/pull/{}/head", pull), head});
    github.edit()->issues.at(pull).pull->head = head;
    github.edit()->issues.at(pull).updated_at = system_clock().now();
    return head;
  }
  std::string force_push(std::int64_t pull, double sort, double hash = 5) {
    return force_push(pull,
                      {.files = {{"figures.json", figures({{"sort", sort}, {"hash", hash}})}}});
  }
  void announce(std::int64_t pull, const std::string& action) const {
    if (heard_by != Way::Webhook) return;
    EXPECT_EQ(deliver("pull_request", github.issue_event(pull, action, "pat")), 202);
  }
  // From now on, each run waits until the test removes the file "hold".
  void hold() {
    box.scratch.write("hold", "");
    box.scratch.write("runs", "");
  }
  bool a_run_starts() const {
    return eventually([&] { return !read_file(box.scratch / "runs").empty(); });
  }

  // Puts the pull request's head into the merge queue, as a commit of its own. Returns that.
  std::string enqueue(std::int64_t pull) {
    const std::string group = box.repo.git(
        {"commit-tree", "-p", good, "-m", "Merge in the queue", head_of(pull) + "^{tree}"});
    box.repo.git({"update-ref", queue_ref(pull), group});
    return group;
  }
  std::string queue_ref(std::int64_t pull) const {
    return fmt::format("refs/heads/gh-readonly-queue/main/pr-{}-{}", pull, good);
  }
  void announce_group(std::int64_t pull, const std::string& group, const char* action) const {
    const Json fields{{"head_sha", group},
                      {"head_ref", queue_ref(pull)},
                      {"base_sha", good},
                      {"base_ref", "refs/heads/main"}};
    EXPECT_EQ(deliver("merge_group", dump_json({{"action", action}, {"merge_group", fields}})),
              202);
  }
};

class LivePullChecks : public PullChecks, public ::testing::WithParamInterface<Way> {};

TEST_P(LivePullChecks, AForcePushCancelsTheOldHeadAndEditsTheOneComment) {
  begin();
  start_daemon(GetParam());
  hold();
  const std::int64_t pull = open_pull_request(20);
  const std::string first = head_of(pull);
  announce(pull, "opened");
  ASSERT_TRUE(a_run_starts() && status_becomes(first, "pending"));

  const std::string slow = force_push(pull, 13);
  announce(pull, "synchronize");
  ASSERT_TRUE(status_becomes(first, "error"));
  EXPECT_THAT(github.state().comments, IsEmpty());
  fs::remove(box.scratch / "hold");
  ASSERT_TRUE(status_becomes(slow, "failure"));
  EXPECT_THAT(check_comment(pull), AllOf(HasSubstr("30.0% slower"), HasSubstr("/perf accept")));
  EXPECT_THAT(status_of(slow).url, HasSubstr("#issuecomment-"));

  const std::string mended = force_push(pull, 10);
  announce(pull, "synchronize");
  ASSERT_TRUE(status_becomes(mended, "success"));
  EXPECT_THAT(check_comment(pull), AllOf(HasSubstr("passed"), Not(HasSubstr("slower"))));
  EXPECT_THAT(github.state().comments, SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(By, LivePullChecks, ::testing::Values(Way::Webhook, Way::Polling),
                         [](const auto& way) {
                           return way.param == Way::Webhook ? "Webhook" : "Polling";
                         });

TEST_F(PullChecks, ARestartInMidCheckFinishesIt) {
  begin();
  start_daemon(Way::Polling);
  hold();
  const std::int64_t pull = open_pull_request(13);
  ASSERT_TRUE(a_run_starts());
  daemon->stop(SIGKILL);
  fs::remove(box.scratch / "hold");
  github.fail({.method = "POST", .path = "*/comments", .status = 502, .after_effect = true});
  once();
  EXPECT_EQ(result_of(pull), "failure");
  EXPECT_THAT(github.state().comments, SizeIs(1));
}

TEST_F(PullChecks, HarmlessOnesPostNothingAndShareTheBuildOfTheirBase) {
  const std::string builds = box.scratch.write("builds", "");
  begin("all", "project: {repo: repo, build: 'echo $PERFSHERIFF_COMMIT >> " + builds + "'}\n");
  const std::vector<std::int64_t> pulls{open_pull_request(10.1), open_pull_request(9.9)};
  once();
  for (const std::int64_t pull : pulls) EXPECT_EQ(result_of(pull), "success");
  EXPECT_THAT(status_of(head_of(pulls[0])).url, HasSubstr("/pull/"));
  EXPECT_THAT(github.state().comments, IsEmpty());
  const std::string built = read_file(builds);
  EXPECT_THAT(split(trim(built), '\n'), SizeIs(3));

  const std::size_t statuses = github.state().statuses.size();
  once();
  EXPECT_THAT(github.state().statuses, SizeIs(statuses));
}

TEST_F(PullChecks, AStaleBuildOfTheBaseFailsNoPullRequest) {
  const std::string outside = box.scratch.write("outside.json", figures({{"sort", 10}}));
  begin("all", "project: {repo: repo, build: 'cp " + outside + " figures.json'}\n");
  box.scratch.write("outside.json", figures({{"sort", 13}}));
  const std::int64_t pull = open_pull_request(10.1);
  once();
  EXPECT_EQ(result_of(pull), "success");
}

TEST_F(PullChecks, DraftsOtherBasesAndIdleOnesWaitUntilTheyChange) {
  begin();
  const std::int64_t draft = open_pull_request(10.1);
  const std::int64_t stacked = open_pull_request(10.2);
  const std::int64_t idle = open_pull_request(10.3);
  const std::int64_t closed = open_pull_request(10.4);
  github.edit()->issues.at(draft).pull->draft = true;
  github.edit()->issues.at(stacked).pull->base_branch = "topic";
  github.edit()->issues.at(idle).updated_at -= 30 * 24h;
  github.edit()->issues.at(closed).open = false;
  once();
  EXPECT_THAT(github.state().statuses, IsEmpty());

  github.edit()->issues.at(draft).pull->draft = false;
  github.edit()->issues.at(stacked).pull->base_branch = "main";
  force_push(idle, 9.9);
  once();
  for (const std::int64_t pull : {draft, stacked, idle}) EXPECT_EQ(result_of(pull), "success");
  EXPECT_EQ(result_of(closed), "");
}

TEST_F(PullChecks, ALabelStartsItAndClosingOrACommandStopsIt) {
  begin("label");
  const std::int64_t pull = open_pull_request(13);
  once();
  EXPECT_THAT(github.state().statuses, IsEmpty());

  start_daemon(Way::Polling);
  hold();
  github.edit()->issues.at(pull).labels = {"Performance"};
  ASSERT_TRUE(status_becomes(head_of(pull), "pending"));
  github.edit()->issues.at(pull).open = false;
  ASSERT_TRUE(status_becomes(head_of(pull), "error"));
  github.edit()->issues.at(pull).open = true;
  ASSERT_TRUE(status_becomes(head_of(pull), "pending"));
  ask(pull, "/perf status", "on `local`");
  ask(pull, "/perf cancel", "Cancelled 1 task");
  daemon->stop(SIGTERM);
  fs::remove(box.scratch / "hold");
  once();
  EXPECT_THAT(status_of(head_of(pull)).description, HasSubstr("cancelled by mona"));
}

TEST_F(PullChecks, AForkWaitsForAMaintainerAtEachHead) {
  begin();
  box.scratch.write("runs", "");
  const std::int64_t pull = open_pull_request(13, "eve/widgets");
  once();
  EXPECT_EQ(result_of(pull), "pending");
  EXPECT_THAT(status_of(head_of(pull)).description, HasSubstr("a maintainer must"));
  EXPECT_THAT(github.state().comments, IsEmpty());

  // No testbed may run it, so only a waiver lets it pass.
  say(pull, "/perf compare");
  once();
  EXPECT_EQ(result_of(pull), "error");
  EXPECT_THAT(check_comment(pull), HasSubstr("comes from a fork"));
  say(pull, "/perf accept it only changes comments");
  once();
  EXPECT_EQ(result_of(pull), "success");
  force_push(pull, 14);
  once();
  EXPECT_EQ(result_of(pull), "pending");
  EXPECT_EQ(read_file(box.scratch / "runs"), "");
}

TEST_F(PullChecks, AWaiverSurvivesOnlyPushesThatMakeNothingWorse) {
  begin();
  const std::int64_t pull = open_pull_request(13);
  once();
  say(pull, "/perf accept worth it");
  once();
  EXPECT_EQ(result_of(pull), "success");
  for (const auto& [sort, hash, expected] :
       {std::tuple(13.1, 5.0, "success"), {15.0, 5.0, "failure"}, {13.0, 6.0, "failure"}}) {
    force_push(pull, sort, hash);
    once();
    EXPECT_EQ(result_of(pull), expected) << sort << ' ' << hash;
  }
  say(pull, "/perf accept tests=hash that too");
  once();
  EXPECT_THAT(status_of(head_of(pull)).description, HasSubstr("Accepted by mona: 2 benchmarks"));
}

TEST_F(PullChecks, EveryTestbedCountsAndEachIsWaivedAlone) {
  begin("command", "testbeds: [{name: cpu, canaries: false}, {name: gpu, canaries: false}]\n");
  const std::int64_t pull = open_pull_request(13);
  const std::int64_t partial = say(pull, "/perf compare tests=hash");
  once();
  EXPECT_THAT(reply_to(partial), HasSubstr("passed"));
  EXPECT_EQ(result_of(pull), "");
  say(pull, "/perf compare");
  say(pull, "/perf compare");
  once();
  EXPECT_THAT(check_comment(pull), AllOf(HasSubstr("cpu"), HasSubstr("gpu")));
  say(pull, "/perf accept testbed=cpu worth it");
  once();
  EXPECT_EQ(result_of(pull), "failure");
  say(pull, "/perf accept testbed=gpu there too");
  once();
  EXPECT_EQ(result_of(pull), "success");
}

TEST_F(PullChecks, WhatWasNotMeasuredDoesNotPass) {
  begin();
  const std::int64_t pull = open_pull_request(10);
  force_push(pull, {.files = {{"figures.json", figures({{"sort", 10}})}}});
  once();
  EXPECT_EQ(status_of(head_of(pull)).description, "1 benchmark removed.");
  force_push(pull, {.files = {{"figures.json", "no results"}}});
  once();
  EXPECT_THAT(status_of(head_of(pull)).description, HasSubstr("1 suite not run"));
  EXPECT_NE(result_of(pull), "success");
}

TEST_F(PullChecks, ASuiteThatDidNotRunIsWaivedForOneHeadAndItsMergeGroup) {
  begin();
  const std::int64_t pull = open_pull_request(10);
  force_push(pull, {.files = {{"figures.json", "no results"}}});
  once();
  const std::int64_t accept = say(pull, "/perf accept the suite is out of date");
  once();
  EXPECT_EQ(result_of(pull), "success");
  EXPECT_THAT(reply_to(accept), HasSubstr("for this head only"));
  const std::string waived_group = enqueue(pull);
  once();
  EXPECT_EQ(status_of(waived_group).state, "success");

  force_push(pull, {.files = {{"figures.json", "still no results"}}});
  const std::string later_group = enqueue(pull);
  once();
  EXPECT_THAT(status_of(head_of(pull)).description, HasSubstr("1 suite not run"));
  EXPECT_NE(result_of(pull), "success");
  EXPECT_THAT(status_of(later_group).description, HasSubstr("1 suite not run"));
  EXPECT_NE(status_of(later_group).state, "success");
}

TEST_F(PullChecks, TheMergeQueueIsPolledAndHonoursWaivers) {
  begin();
  const std::int64_t slow = open_pull_request(13);
  const std::int64_t waived = open_pull_request(14);
  once();
  say(waived, "/perf accept worth it");
  once();
  const std::string slow_group = enqueue(slow);
  const std::string waived_group = enqueue(waived);
  once();
  EXPECT_EQ(status_of(slow_group).state, "failure");
  EXPECT_THAT(github.state().comments_on(slow).back().body, HasSubstr("in the merge queue failed"));
  EXPECT_EQ(status_of(waived_group).state, "success");
}

TEST_F(PullChecks, WebhooksStartAndEndAMergeGroup) {
  begin();
  start_daemon(Way::Webhook);
  hold();
  const std::int64_t dropped = open_pull_request(13);
  const std::int64_t harmless = open_pull_request(10.1);
  const std::string first = enqueue(dropped);
  announce_group(dropped, first, "checks_requested");
  ASSERT_TRUE(status_becomes(first, "pending"));
  announce_group(dropped, first, "destroyed");
  ASSERT_TRUE(status_becomes(first, "error"));
  fs::remove(box.scratch / "hold");
  const std::string second = enqueue(harmless);
  announce_group(harmless, second, "checks_requested");
  EXPECT_TRUE(status_becomes(second, "success"));
  EXPECT_THAT(github.state().comments, IsEmpty());
}

}  // namespace
}  // namespace perfsheriff
