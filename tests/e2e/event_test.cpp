// `perfsheriff event` by itself, on a state directory that stays; and `init --actions`.

#include <algorithm>
#include <csignal>
#include <regex>

#include <fmt/core.h>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "tests/e2e/action_job.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr const char* kSuite = R"(
suites:
  - name: ops
    run: |
      echo "$PERFSHERIFF_COMMIT" >> "$PERFSHERIFF_CONFIG_DIR/runs"
      while [ -e "$PERFSHERIFF_CONFIG_DIR/hold" ]; do sleep 0.05; done
      cat figures.json
)";

class AnEvent : public ::testing::Test {
 protected:
  AnEvent() {
    box.environment = {{"GITHUB_API_URL", github.api_url()},
                       {"GITHUB_SERVER_URL", github.api_url()},
                       {"GITHUB_REPOSITORY", FakeGitHub::kRepo},
                       {"GITHUB_TOKEN", FakeGitHub::kToken},
                       {"GITHUB_WORKSPACE", box.repo.path()},
                       {"GITHUB_EVENT_PATH", box.scratch / "event.json"},
                       {"GITHUB_OUTPUT", box.scratch / "output"},
                       {"GITHUB_STEP_SUMMARY", box.scratch / "summary"},
                       {"RUNNER_ENVIRONMENT", "self-hosted"}};
    box.configure(kSuite);
    github.edit()->roles["mona"] = "write";
    commit(10);
  }

  std::string commit(double sort, const std::string& name = "sort") {
    return box.repo.commit({.files = {{"figures.json", figures({{name, sort}})}}});
  }

  void set_event(const std::string& name, const std::string& payload) {
    box.environment["GITHUB_EVENT_NAME"] = name;
    box.scratch.write("event.json", payload);
    for (const char* file : {"output", "summary", "runs"}) box.scratch.write(file, "");
  }

  process::CommandResult handle(const std::string& name, const std::string& payload = "{}",
                                std::vector<std::string> flags = {}) {
    set_event(name, payload);
    flags.insert(flags.begin(), "event");
    return box.run(flags);
  }

  // Returns the payload of its event.
  std::string open_pull_request(double sort, const std::string& head_repo,
                                bool is_private = false) {
    box.repo.git({"checkout", "--quiet", "--detach"});
    head = commit(sort);
    box.repo.git({"checkout", "--quiet", "main"});
    const Json pull{{"number", 7},
                    {"head", {{"sha", head}, {"repo", {{"full_name", head_repo}}}}},
                    {"base", {{"ref", "main"}, {"repo", {{"full_name", FakeGitHub::kRepo}}}}}};
    return dump_json(
        {{"action", "opened"}, {"pull_request", pull}, {"repository", {{"private", is_private}}}});
  }

  std::string text_of(const char* file) const { return read_file(box.scratch / file); }

  FakeGitHub github;
  Sandbox box;
  std::string head;
};

TEST_F(AnEvent, APushToTheBranchIsANightlyAndFailsItsCheckEachTimeThatItIsRun) {
  const std::string push = R"({"ref": "refs/heads/main"})";
  EXPECT_EQ(handle("workflow_dispatch", "{}", {"--check"}).status, 0);
  const std::string culprit = commit(13);
  EXPECT_EQ(handle("push", R"({"ref": "refs/tags/main"})", {"--check"}).status, 0);
  EXPECT_EQ(handle("watch", "{}", {"--check"}).status, 0);
  EXPECT_EQ(text_of("runs"), "");

  const process::CommandResult found = handle("push", push, {"--check", "--json"});
  EXPECT_EQ(found.status, 1) << found.err;
  EXPECT_EQ(parse_json(found.out, "event").at("cases").at(0).at("culprit"), culprit);
  EXPECT_EQ(handle("push", push, {"--check"}).status, 1);
  commit(13);
  EXPECT_EQ(handle("push", push, {"--check"}).status, 0);
  EXPECT_THAT(github.state().issues, SizeIs(1));
  EXPECT_EQ(github.state().count_requests("*", "*/actions/*"), 0U);
}

TEST_F(AnEvent, ACommentLeavesANightlyThatWasCutShortToTheNextNight) {
  box.scratch.write("hold", "");
  set_event("schedule", "{}");
  Running night = box.start({"event"});
  ASSERT_TRUE(eventually([&] { return !text_of("runs").empty(); }));
  EXPECT_EQ(night.stop(SIGINT), 0);
  EXPECT_EQ(outputs_in(box.scratch / "output").at("unfinished"), "true");
  fs::remove(box.scratch / "hold");

  const std::int64_t thread = github.add_issue({.author = "pat"});
  const std::int64_t id = github.add_comment(thread, "mona", "/perf help");
  EXPECT_EQ(handle("issue_comment", github.comment_event(id)).status, 0);
  EXPECT_THAT(github.state().comments_on(thread), SizeIs(2));
  EXPECT_EQ(text_of("runs"), "");

  EXPECT_EQ(handle("schedule").status, 0);
  EXPECT_THAT(text_of("summary"), HasSubstr("2 results"));
}

TEST_F(AnEvent, TakesWhatThePayloadLacksFromTheJob) {
  box.repo.git({"branch", "--move", "main", "trunk"});
  box.repo.commit({.files = {{"perf.yaml", "suites: [{name: ops, run: cat figures.json}]"}}});
  box.environment.erase("GITHUB_WORKSPACE");
  box.environment["GITHUB_REF"] = "refs/heads/trunk";
  const process::CommandResult night = handle("schedule", "{}", {"--config", "repo/perf.yaml"});
  EXPECT_THAT(text_of("summary"), HasSubstr("2 results")) << night.err;
}

TEST_F(AnEvent, RunsOfAJobThatWasCutShortDoNotCountOnAnotherMachine) {
  box.environment.erase("RUNNER_ENVIRONMENT");
  box.configure(R"yaml(
project: {repo: repo, pass_env: [SORT]}
suites:
  - name: ops
    run: |
      runs=$PERFSHERIFF_CONFIG_DIR/runs
      echo -n . >> "$runs"
      while [ "$(cat "$runs")" = ... ] && [ "$SORT" = 10 ]; do sleep 0.05; done
      echo "{\"schema\": 1, \"measurements\": [{\"name\": \"sort\", \"value\": $SORT}]}"
)yaml");
  box.environment["SORT"] = "10";
  set_event("schedule", "{}");
  Running cut = box.start({"event"});
  ASSERT_TRUE(eventually([&] { return text_of("runs") == "..."; }));
  EXPECT_EQ(cut.stop(SIGINT), 0);

  box.environment["SORT"] = "20";
  handle("schedule");
  EXPECT_THAT(text_of("summary"), HasSubstr("| 20.0 s |"));
}

TEST_F(AnEvent, AnOlderStateFindsAnIssueThatNamesNoCulprit) {
  const fs::path state = box.scratch / ".perfsheriff";
  handle("schedule");
  box.ok({"backup", "older.sqlite"});
  commit(10, "renamed");
  handle("schedule");
  fs::remove_all(state);
  box.ok({"restore", "older.sqlite"});
  box.repo.commit();
  handle("schedule");
  EXPECT_EQ(outputs_in(box.scratch / "output").at("issues"), "1");
  EXPECT_THAT(github.state().issues, SizeIs(1));
}

TEST_F(AnEvent, JobsThatShareAStateDirectoryTakeTurns) {
  box.scratch.write("hold", "");
  set_event("schedule", "{}");
  Running first = box.start({"event"});
  ASSERT_TRUE(eventually([&] { return !text_of("runs").empty(); }));
  Running second = box.start({"event"});
  ASSERT_TRUE(eventually([&] { return second.log().find("waiting for") != std::string::npos; }));
  fs::remove(box.scratch / "hold");
  EXPECT_EQ(first.wait(), 0);
  EXPECT_EQ(second.wait(), 0);
  EXPECT_THAT(second.log(), HasSubstr("no new build"));
}

TEST_F(AnEvent, APullRequestIsHeldAgainstItsMergeBase) {
  const std::string slower = open_pull_request(13, FakeGitHub::kRepo);
  const std::string harmless = open_pull_request(10, "ACME/widgets", true);
  commit(5);
  const process::CommandResult failed = handle("pull_request", slower, {"--check"});
  EXPECT_EQ(failed.status, 1) << failed.err;
  EXPECT_THAT(failed.out, StartsWith("::error title=Performance regression::sort"));
  EXPECT_THAT(text_of("summary"), HasSubstr("30.0% slower"));
  EXPECT_EQ(handle("pull_request", harmless, {"--check"}).status, 0);
}

// Each job has a state directory of its own, so they share only what is on GitHub.
class APullRequestJob : public AnEvent {
 protected:
  APullRequestJob() {
    github.edit()->login = "github-actions[bot]";
    github.edit()->permissions["checks"] = "write";
  }

  void push(double sort, const std::string& head_repo = FakeGitHub::kRepo) {
    open_pull_request(sort, head_repo);
    github.edit()->issues[kPull].pull = FakeGitHub::Pull{.head = head, .head_repo = head_repo};
  }
  std::string push_event() const {
    Json payload = parse_json(github.issue_event(kPull, "synchronize", "pat"), "the event");
    payload["repository"]["private"] = false;
    return dump_json(payload);
  }
  int run_job(const std::string& event, const std::string& payload) {
    return handle(event, payload, {"--check", "--state-dir", fmt::format("job{}", ++jobs)}).status;
  }
  int check() { return run_job("pull_request", push_event()); }
  int check_in_queue() {
    const std::string base = box.repo.git({"rev-parse", "main"});
    const Json group{
        {"head_sha", box.repo.git({"commit-tree", "-p", base, "-m", "Merge", head + "^{tree}"})},
        {"head_ref", "refs/heads/gh-readonly-queue/main/pr-7-" + base},
        {"base_sha", base},
        {"base_ref", "refs/heads/main"}};
    return run_job("merge_group",
                   dump_json({{"action", "checks_requested"}, {"merge_group", group}}));
  }
  // Merges the pull request, and measures that night.
  void merge() {
    github.edit()->issues.at(kPull).pull->merged = true;
    github.edit()->commits[head] = {.author = "pat", .pulls = {kPull}};
    box.repo.git({"merge", "--quiet", head});
    handle("schedule");
  }
  void say(const std::string& text) {
    handle("issue_comment", github.comment_event(github.add_comment(kPull, "mona", text)));
  }
  std::string conclusion() const { return github.state().check_runs.back().conclusion; }

  static constexpr std::int64_t kPull = 7;
  int jobs = 0;
};

TEST_F(APullRequestJob, AWaiverReachesLaterJobsAndTheMergedCommit) {
  handle("schedule");
  push(13);
  EXPECT_EQ(check(), 1);
  ASSERT_THAT(github.state().check_runs, SizeIs(1));
  EXPECT_EQ(conclusion(), "failure");
  say("/perf accept worth it");
  EXPECT_EQ(conclusion(), "success");
  EXPECT_THAT(github.state().comments_on(kPull).front().body,
              ::testing::AllOf(HasSubstr("Accepted by mona"), HasSubstr("30.0% slower")));
  push(15);
  EXPECT_EQ(check(), 1);
  push(12);
  EXPECT_EQ(check(), 0);
  EXPECT_THAT(github.state().comments_on(kPull), SizeIs(3));
  EXPECT_THAT(github.state().statuses, IsEmpty());

  merge();
  EXPECT_THAT(box.ok({"cases", "--state", "accepted"}), HasSubstr("sort"));
  EXPECT_THAT(github.state().issues, SizeIs(1));
}

TEST_F(APullRequestJob, AWaiverThatIsRecordedWhileItMeasuresIsKept) {
  push(13);
  check();
  const auto record = [&] { return github.state().comments_on(kPull).front().body; };
  const std::string unwaived = record();
  say("/perf accept worth it");
  const std::string waived = record();

  push(12);
  for (const bool cancelled : {false, true}) {
    github.edit()->comments.begin()->second.body = unwaived;
    set_event("pull_request", push_event());
    box.scratch.write("hold", "");
    Running job = box.start({"event", "--check", "--state-dir", fmt::format("job{}", ++jobs)});
    ASSERT_TRUE(eventually([&] { return !read_file(box.scratch / "runs").empty(); }));
    github.edit()->comments.begin()->second.body = waived;
    if (cancelled) job.stop(SIGTERM);
    fs::remove(box.scratch / "hold");
    EXPECT_EQ(cancelled ? check() : job.wait(), 0) << "cancelled: " << cancelled;
    EXPECT_THAT(record(), HasSubstr("Accepted by mona"));
  }
}

TEST_F(APullRequestJob, ARecordThatAnOutsiderCopiedWaivesNothing) {
  push(13);
  check();
  say("/perf accept worth it");
  github.edit()->comments.begin()->second.author = "pat";
  EXPECT_EQ(check(), 1);
}

TEST_F(APullRequestJob, AForksWaiverIsForOneHead) {
  handle("schedule");
  push(13, "pat/widgets");
  EXPECT_EQ(check(), 1);
  EXPECT_THAT(github.state().comments, IsEmpty());
  say("/perf accept worth it");
  EXPECT_EQ(check(), 0);
  push(12, "pat/widgets");
  EXPECT_EQ(check(), 1);
  EXPECT_EQ(check_in_queue(), 1);
  merge();
  EXPECT_THAT(box.ok({"cases", "--state", "open"}), HasSubstr("sort"));
}

TEST_F(APullRequestJob, AForksWaiverFollowsItsHeadThroughTheQueueAndTheMerge) {
  handle("schedule");
  push(13, "pat/widgets");
  say("/perf accept worth it");
  EXPECT_EQ(check_in_queue(), 0);
  merge();
  EXPECT_THAT(box.ok({"cases", "--state", "accepted"}), HasSubstr("sort"));
}

TEST_F(APullRequestJob, ACancelledJobEndsItsCheck) {
  push(13);
  box.scratch.write("hold", "");
  set_event("pull_request", push_event());
  Running job = box.start({"event"});
  ASSERT_TRUE(eventually([&] { return !text_of("runs").empty(); }));
  EXPECT_EQ(conclusion(), "");
  EXPECT_NE(job.stop(SIGINT), 0);
  EXPECT_THAT(github.state().check_runs, SizeIs(1));
  EXPECT_EQ(conclusion(), "failure");
}

TEST_F(APullRequestJob, AMergeGroupIsCheckedAndATokenWithoutChecksSetsAStatus) {
  github.edit()->permissions.erase("checks");
  push(13);
  EXPECT_EQ(check_in_queue(), 1);
  EXPECT_EQ(github.state().statuses.back().state, "failure");
  EXPECT_THAT(github.state().comments_on(kPull).at(0).body, HasSubstr("in the merge queue failed"));
}

TEST_F(AnEvent, InitAddsThePullRequestWorkflowToAnExistingOne) {
  const std::vector<std::string> init{"init",   "--actions", "--action-repo",
                                      "o/p@v1", "--config",  "repo/perfsheriff.yaml"};
  const fs::path file = box.repo.path() / ".github/workflows/perfsheriff-pull-requests.yml";
  box.ok(init);
  EXPECT_FALSE(fs::exists(file));
  append_file(box.repo.path() / "perfsheriff.yaml", "pull_requests: {check: label}\n");
  EXPECT_THAT(box.ok(init), HasSubstr("perfsheriff.yml is kept"));
  EXPECT_THAT(read_file(file),
              ::testing::AllOf(HasSubstr("ready_for_review, labeled]"), HasSubstr("merge_group:"),
                               Not(HasSubstr("pull_request_target")), Not(HasSubstr("secrets."))));
  EXPECT_EQ(box.run(init).status, 2);
}

TEST_F(AnEvent, AForksCodeRunsOnlyWhereNoTokenCanWrite) {
  const std::string in_private = open_pull_request(13, "mallory/widgets", true);
  const std::string in_public = open_pull_request(13, "mallory/widgets");
  const auto expect_refusal = [&](const std::string& event, const std::string& payload) {
    const process::CommandResult refused = handle(event, payload);
    EXPECT_EQ(refused.status, 2) << refused.err;
    EXPECT_THAT(refused.err, HasSubstr("refusing to run a fork's code"));
    EXPECT_EQ(text_of("runs"), "");
  };
  expect_refusal("pull_request_target", in_public);
  expect_refusal("pull_request", in_private);
  github.fail(
      {.path = "/repos/acme/widgets", .status = 200, .body = R"({"permissions": {"push": true}})"});
  expect_refusal("pull_request", in_public);
  github.fail({.path = "/repos/acme/widgets"});
  expect_refusal("pull_request", in_public);

  // Not even a testbed with an account of its own gets it for a comment.
  box.configure(fmt::format("{}testbeds: [{{user: nobody}}]\n", kSuite));
  const std::int64_t thread = github.add_issue(
      {.author = "pat", .pull = FakeGitHub::Pull{.head = head, .head_repo = "mallory/widgets"}});
  handle("issue_comment",
         github.comment_event(github.add_comment(thread, "mona", "/perf compare")));
  EXPECT_THAT(github.state().comments_on(thread).back().body, HasSubstr("holds a write token"));

  box.configure(kSuite);
  github.fail({.path = "/repos/acme/widgets",
               .status = 200,
               .body = R"({"permissions": {"push": false}})"});
  EXPECT_EQ(handle("pull_request", in_public, {"--check"}).status, 1);
  box.environment.erase("GITHUB_TOKEN");
  EXPECT_EQ(handle("pull_request", in_private, {"--check"}).status, 1);
  expect_refusal("pull_request_target", in_public);
}

TEST_F(AnEvent, ForeignTextIssuesNoWorkflowCommand) {
  const std::string name = R"(x\n::add-mask::a\r::add-mask::b ##[add-mask]c %0A)";
  const auto expect_only_annotations = [&](const process::CommandResult& done) {
    const std::string all = replace_all(done.out + done.err, "\r", "\n");
    EXPECT_THAT(all, HasSubstr("add-mask"));
    EXPECT_THAT(all, Not(HasSubstr("##[")));
    for (const std::string_view line : split(all, '\n')) {
      EXPECT_FALSE(trim(line).starts_with("::add-mask")) << line;
    }
    for (const auto& output : outputs_in(box.scratch / "output")) {
      EXPECT_THAT(output.first, Not(HasSubstr("add-mask")));
    }
  };
  commit(10, name);
  handle("schedule");
  box.repo.commit({.subject = "::add-mask::d ##[add-mask]e",
                   .files = {{"figures.json", figures({{name, 13}})}}});
  expect_only_annotations(handle("schedule"));
  ASSERT_THAT(github.state().issues, SizeIs(1));

  box.configure(
      "suites: [{name: ops, run: 'printf \"\\n::add-mask::f\\n##[add-mask]\" >&2; false'}]");
  const std::string pull = open_pull_request(10, FakeGitHub::kRepo);
  expect_only_annotations(handle("schedule"));
  expect_only_annotations(handle("pull_request", pull, {"--json"}));
}

TEST_F(AnEvent, WhatIsWrongWithAJobIsSaid) {
  EXPECT_THAT(box.run({"event"}).err, HasSubstr("GITHUB_EVENT_NAME is not set"));
  const process::CommandResult cut_short = handle("push", "{\n\"ref\": ");
  EXPECT_EQ(cut_short.status, 2);
  EXPECT_THAT(cut_short.err, HasSubstr("event.json:2"));
  EXPECT_THAT(cut_short.out, StartsWith("::error "));
  EXPECT_THAT(handle("pull_request").err, HasSubstr("names no head and base"));
  EXPECT_THAT(handle("schedule", "{}", {"--time-limit", "soon"}).err, HasSubstr("--time-limit: "));
  box.configure(fmt::format("{}threshold: {}\n", kSuite, FakeGitHub::kToken));
  handle("schedule");
  EXPECT_THAT(text_of("summary"), HasSubstr("threshold"));
  EXPECT_THAT(text_of("summary"), Not(HasSubstr(FakeGitHub::kToken)));
  box.configure(kSuite);

  commit(10);
  box.repo.git({"clone", "--quiet", "--depth=1", box.repo.url(), box.scratch / "shallow"});
  fs::remove_all(box.repo.path());
  box.configure("project: {repo: shallow}");
  const process::CommandResult shallow = handle("schedule");
  EXPECT_EQ(shallow.status, 2);
  EXPECT_THAT(shallow.err, HasSubstr("`fetch-depth: 0`"));
}

// git finds the repositories of "acme" in the scratch directory, and can reach no server.
class InitForActions : public ::testing::Test {
 protected:
  InitForActions() {
    box.repo.commit();
    box.repo.git({"remote", "add", "origin", "git@github.com:acme/widgets.git"});
    box.environment = {{"GIT_ALLOW_PROTOCOL", "file"},
                       {"GIT_CONFIG_COUNT", "1"},
                       {"GIT_CONFIG_KEY_0", "url." + box.scratch.path().string() + "/.insteadOf"},
                       {"GIT_CONFIG_VALUE_0", "git@github.com:acme/"}};
  }

  std::string written() const {
    box.ok({"init", "--actions", "--force", "--config", "repo/perfsheriff.yaml"});
    return read_file(file);
  }

  Sandbox box;
  fs::path file = box.repo.path() / ".github/workflows/perfsheriff.yml";
};

TEST_F(InitForActions, NamesARefThatExists) {
  EXPECT_THAT(box.ok({"init", "--actions", "--config", "repo/perfsheriff.yaml"}),
              HasSubstr("perfsheriff@main. acme/perfsheriff could not be read"));
  TestRepo sources(box.scratch / "perfsheriff.git");
  const std::string tip = sources.commit();
  EXPECT_THAT(written(), HasSubstr("actions/perfsheriff@" + tip + "\n"));
  const std::string tag = fmt::format("v{}", version());
  sources.git({"tag", "-am", "Release", tag});
  EXPECT_THAT(written(), HasSubstr("actions/perfsheriff@" + tag + "\n"));
}

// The job's condition, as GitHub evaluates it for a comment. Its functions ignore case.
bool starts_a_job(const std::string& workflow, const std::string& comment) {
  const std::string body = to_lower(comment);
  const std::regex call(
      R"re((startsWith|contains)\(github\.event\.comment\.body, (fromJSON\()?'([^']*)')re");
  return std::any_of(std::sregex_iterator(workflow.begin(), workflow.end(), call), {},
                     [&](const std::smatch& found) {
                       const std::string sought =
                           found[2].matched
                               ? parse_json(found[3].str(), "fromJSON").get<std::string>()
                               : found[3].str();
                       return found[1] == "contains" ? body.find(sought) != std::string::npos
                                                     : body.starts_with(sought);
                     });
}

TEST_F(InitForActions, NoCommentDisplacesAWaitingNightly) {
  for (const std::string& workflow :
       {written(), read_file(source_path(".github/workflows/commands.yml"))}) {
    EXPECT_THAT(workflow, HasSubstr("concurrency: {group: perfsheriff, queue: max}"));
    for (const char* command : {"/perf help", "Why?\r\n/PERF rerun", "Hm.\n  /perf status"}) {
      EXPECT_TRUE(starts_a_job(workflow, command)) << command;
    }
    for (const char* talk :
         {"https://example.invalid/perf/1", "See tools/perf.", "Say `/perf help`"}) {
      EXPECT_FALSE(starts_a_job(workflow, talk)) << talk;
    }
  }
}

TEST_F(InitForActions, ThePushThatAddsTheWorkflowFillsTheCache) {
  box.repo.git({"branch", "-m", "trunk"});
  EXPECT_THAT(written(),
              HasSubstr("push: {branches: ['trunk'], paths: [.github/workflows/perfsheriff.yml]}"));
}

TEST_F(InitForActions, AsksEnterpriseServerForNoHostedRunner) {
  EXPECT_THAT(written(), HasSubstr("runs-on: ubuntu-24.04\n"));
  box.repo.git({"remote", "set-url", "origin", "https://git.example.invalid/acme/widgets.git"});
  EXPECT_THAT(written(), HasSubstr("runs-on: [self-hosted, linux]\n    concurrency: perfsheriff "));
}

TEST_F(InitForActions, WritesAShortWorkflowAndKeepsAConfigurationThatExists) {
  const std::vector<std::string> init{"init", "--actions", "--config", "repo/ci/perf.yaml"};
  box.ok(init);
  const std::string workflow = read_file(file);
  EXPECT_LT(std::ranges::count(workflow, '\n'), 25);
  EXPECT_THAT(workflow, HasSubstr("uses: acme/perfsheriff/.github/actions/perfsheriff@"));
  EXPECT_THAT(workflow, HasSubstr("uses: actions/checkout@v7"));
  EXPECT_THAT(workflow, HasSubstr("with: {config: 'ci/perf.yaml'}"));
  EXPECT_THAT(read_file(box.repo.path() / "ci/perf.yaml"), HasSubstr("suites:"));
  EXPECT_THAT(box.run(init).err, HasSubstr("--force"));

  box.scratch.write("repo/ci/perf.yaml", "mine");
  box.ok(
      {"init", "--force", "--action-repo", "tools/sheriff@abc", "--config", "repo/ci/perf.yaml"});
  EXPECT_THAT(read_file(file), HasSubstr("uses: tools/sheriff/.github/actions/perfsheriff@abc\n"));
  EXPECT_EQ(read_file(box.repo.path() / "ci/perf.yaml"), "mine");
  EXPECT_EQ(box.run({"init", "--action-repo", "a/b\nrun: x"}).status, 2);
}

}  // namespace
}  // namespace perfsheriff
