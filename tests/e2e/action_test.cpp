// The composite action's own steps. Nothing but an artifact passes from one job to the next.

#include <fmt/core.h>

#include "core/base/files.h"
#include "core/process/process.h"
#include "tests/e2e/action_job.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;

// It names neither the repository nor GitHub. Each job's machine has a speed of its own.
constexpr const char* kConfig = R"(
project: {pass_env: [SLOWNESS, HOLD]}
suites:
  - name: ops
    run: |
      while [ -e slow-to-run ] && [ -n "${HOLD:-}" ]; do sleep 0.05; done
      echo "{\"schema\": 1, \"measurements\": [
        {\"name\": \"sort\", \"value\": $(($(cat cost) * SLOWNESS))},
        {\"name\": \"hash\", \"value\": $((5 * SLOWNESS))}]}"
testbeds: [{canaries: false}]
)";

class TheAction : public ::testing::Test {
 protected:
  void SetUp() override {
    publish_release(github, scratch / "release");
    github.edit()->roles["mona"] = "write";
    repo.commit({.files = {{"perfsheriff.yaml", kConfig}, {"cost", "10"}}});
  }

  PlayedJob job(int slowness, ActionJob wanted = {}) {
    wanted.environment["SLOWNESS"] = std::to_string(slowness);
    return play(wanted, github, repo, scratch / "jobs");
  }

  PlayedJob good_job(int slowness, const ActionJob& wanted = {}) {
    PlayedJob played = job(slowness, wanted);
    EXPECT_EQ(played.status, 0) << played.log;
    EXPECT_NE(played.artifact, 0) << played.log;
    return played;
  }

  // Returns the culprit. The commit before it is one that only a bisection runs.
  std::string commit_a_regression() {
    repo.commit({.files = {{"slow-to-run", ""}}});
    std::string culprit = repo.commit({.files = {{"cost", "13"}}});
    repo.commit({.files = {{"slow-to-run", std::nullopt}}});
    return culprit;
  }

  Scratch scratch;
  TestRepo repo{scratch / "origin"};
  FakeGitHub github;
};

TEST_F(TheAction, FilesOneRightIssueOverTwoNightsAndNoSecondWhenTheStateIsLost) {
  const PlayedJob first = good_job(10);
  EXPECT_EQ(first.outputs.at("regressions"), "0");
  EXPECT_THAT(first.log, HasSubstr("::notice title=State::None was saved"));

  // On this machine the slower build takes less time than the faster one did last night.
  const std::string culprit = commit_a_regression();
  const PlayedJob second = job(7, {.inputs = {{"check", "true"}}});
  EXPECT_EQ(second.status, 1) << second.log;
  ASSERT_THAT(github.state().issues, SizeIs(1)) << second.log;
  const FakeGitHub::Issue issue = github.state().issues.at(1);
  EXPECT_THAT(issue.body, HasSubstr("`sort` is 30.0% slower"));
  EXPECT_THAT(issue.body, HasSubstr(fmt::format(R"("commit2": "{}")", culprit)));
  EXPECT_THAT(issue.body, HasSubstr(fmt::format("/acme/widgets/actions/runs/{}", second.run)));
  EXPECT_EQ(
      second.outputs,
      (Texts{
          {"regressions", "1"}, {"issues", "1"}, {"culprits", culprit}, {"unfinished", "false"}}));
  EXPECT_THAT(second.summary, HasSubstr("`sort` is 30.0% slower"));
  EXPECT_THAT(second.log, HasSubstr("\n::error title="));

  // The failed check has saved its state. Without that, the range is found again, and is wider.
  github.edit()->artifacts.at(second.artifact).expired = true;
  repo.commit();
  EXPECT_EQ(good_job(15).outputs.at("issues"), "1");
  EXPECT_THAT(github.state().issues, SizeIs(1));
}

TEST_F(TheAction, HandsABisectionToTheNextJobWhenTimeRunsOut) {
  good_job(10);
  const std::string culprit = commit_a_regression();
  // A slow machine may take several jobs to get as far as the bisection, which never ends here.
  PlayedJob cut;
  for (int limit = 2; cut.summary.find("bisecting") == std::string::npos; limit *= 2) {
    cut = good_job(7, {.inputs = {{"time-limit", fmt::format("{}s", limit)}},
                       .environment = {{"HOLD", "yes"}}});
    ASSERT_LT(limit, 100) << cut.summary;
  }
  EXPECT_EQ(cut.outputs.at("unfinished"), "true") << cut.log;
  EXPECT_THAT(github.state().issues, IsEmpty());

  const PlayedJob next = good_job(12);
  EXPECT_EQ(next.outputs.at("culprits"), culprit) << next.log;
  EXPECT_THAT(next.log, Not(HasSubstr("confirming")));
  EXPECT_THAT(github.state().issues, SizeIs(1));
}

TEST_F(TheAction, AnswersTheCommentOfADroppedJobAndMeasuresNoNightlyForAComment) {
  const std::int64_t thread = github.add_issue({.author = "pat"});
  good_job(10);
  repo.commit();
  const std::int64_t dropped = github.add_comment(thread, "mona", "/perf help");
  // GitHub's times are whole seconds, and those of the first job's start count as before it.
  github.edit()->comments.at(dropped).created_at += 2s;
  github.edit()->comments.at(dropped).updated_at += 2s;
  const std::int64_t own = github.add_comment(thread, "mona", "/perf status");
  const ActionJob comment{.event = "issue_comment", .payload = github.comment_event(own)};
  const PlayedJob played = good_job(10, comment);
  EXPECT_THAT(played.log, Not(HasSubstr("measuring")));
  EXPECT_THAT(played.summary, HasSubstr("The reply"));
  EXPECT_THAT(github.state().comments_on(thread), SizeIs(4));

  good_job(10, comment);
  EXPECT_THAT(github.state().comments_on(thread), SizeIs(4));
}

TEST_F(TheAction, TakesItsStateOnlyFromItsOwnRunsAndOnlyIfItIsSound) {
  const PlayedJob own = good_job(10);
  const FakeGitHub::Artifact sound = github.state().artifacts.at(own.artifact);
  const auto upload = [&](const FakeGitHub::Run& run, const std::string& content) {
    FakeGitHub::Editing state = github.edit();
    const std::int64_t id = fake_github::add_run(*state.state, run);
    fake_github::add_artifact(*state.state, {.run = id, .name = sound.name, .content = content});
    return id;
  };
  const std::int64_t other = upload({.workflow = "other.yml"}, sound.content);
  upload({.workflow = kPlayedWorkflow, .event = "pull_request"}, sound.content);
  upload({.workflow = kPlayedWorkflow, .head_repo = "mallory/widgets"}, sound.content);
  upload({.workflow = kPlayedWorkflow, .branch = "feature"}, sound.content);
  upload({.workflow = kPlayedWorkflow}, sound.content.substr(0, sound.content.size() / 2));
  upload({.workflow = kPlayedWorkflow}, fake_github::zip_of({{"store.sqlite", "no database"}}));
  github.edit()->page_size = 3;

  const PlayedJob next = good_job(10);
  EXPECT_THAT(next.log, HasSubstr(fmt::format("the state is that of run {}", own.run)));
  EXPECT_THAT(next.summary, HasSubstr("is damaged"));
  EXPECT_THAT(next.log, HasSubstr("add `trust: other.yml`"));

  github.edit()->artifacts.erase(next.artifact);
  EXPECT_THAT(good_job(10, {.inputs = {{"trust", "some.yml other.yml"}}}).log,
              HasSubstr(fmt::format("the state is that of run {}", other)));
}

TEST_F(TheAction, SavesTheStateOfAConfigurationOutsideTheCheckout) {
  scratch.write("elsewhere.yaml", kConfig);
  good_job(10, {.inputs = {{"config", scratch / "elsewhere.yaml"}}});
}

TEST_F(TheAction, TurnsToItsCacheIfTheReleaseDoesNotRun) {
  // An apt-get that does nothing, and programs that fail whatever is installed.
  for (const char* name : {"apt-get", "sudo"}) {
    fs::create_directories(scratch / "bin");
    fs::create_symlink("/bin/true", scratch / "bin" / name);
  }
  scratch.write("bin/ldd", "#!/bin/sh\necho 'libc.so.7 => not found'\n");
  fs::permissions(scratch / "bin/ldd", fs::perms::owner_all);
  const std::string path = fmt::format("{}:/usr/bin:/bin", (scratch / "bin").string());
  EXPECT_THAT([&] { job(10, {.environment = {{"PATH", path}}}); },
              ::testing::ThrowsMessage<std::exception>(HasSubstr("actions/cache/restore")));
}

TEST_F(TheAction, KeepsItsStateOnEnterpriseServer) {
  FakeGitHub server({.prefix = "/api/v3"});
  publish_release(server, scratch / "server");
  const ActionJob nightly{.environment = {{"SLOWNESS", "10"}}};
  const PlayedJob first = play(nightly, server, repo, scratch / "jobs");
  EXPECT_THAT(play(nightly, server, repo, scratch / "jobs").log,
              HasSubstr(fmt::format("the state is that of run {}", first.run)));
}

TEST_F(TheAction, SaysThatItsTokenCannotMentionATeam) {
  github.edit()->login = "github-actions[bot]";
  repo.commit(
      {.files = {{"perfsheriff.yaml", std::string(kConfig) + "report: {cc: [acme/perf]}"}}});
  EXPECT_THAT(good_job(10).log,
              HasSubstr("::warning title=Teams::@acme/perf will not be notified"));
}

TEST_F(TheAction, CachesItsProgramsOnlyOnEventsThatMayWriteTheCache) {
  // In place of the compiler's minutes, `cmake --install … --prefix FOLDER` links the built
  // program.
  scratch.write(
      "bin/cmake",
      fmt::format("#!/bin/sh\n[ $1 != --install ] || {{ mkdir -p $4/bin; ln -s {} $4/bin; }}\n",
                  (program_directory() / "perfsheriff").string()));
  fs::permissions(scratch / "bin/cmake", fs::perms::owner_all);
  for (const char* name : {"apt-get", "sudo"})
    fs::create_symlink("/bin/true", scratch / "bin" / name);
  for (const std::string event : {"push", "schedule", "issue_comment", "workflow_run"}) {
    const fs::path output = scratch.write(event + "/output", "");
    const process::CommandResult done = process::capture(
        {.arguments = {source_path(".github/actions/perfsheriff/install"), "finish"},
         .environment = {{"PATH", (scratch / "bin").string() + ":/usr/bin:/bin"},
                         {"RUNNER_TEMP", scratch / event},
                         {"GITHUB_EVENT_NAME", event},
                         {"GITHUB_OUTPUT", output},
                         {"GITHUB_PATH", scratch / event / "path"}}});
    ASSERT_EQ(done.status, 0) << done.err;
    EXPECT_EQ(outputs_in(output).contains("save"), event == "push" || event == "schedule") << event;
  }
}

TEST(OurWorkflows, UseNoActionForNode20AndNoRunnerThatMoves) {
  // The first major version of each whose action.yml says "using: node24".
  const std::map<std::string, int> first{
      {"checkout", 5}, {"cache", 5}, {"upload-artifact", 6}, {"download-artifact", 7}};
  constexpr std::string_view kUses = "uses: actions/";
  int found = 0;
  for (const auto& entry : fs::recursive_directory_iterator(source_path(".github"))) {
    if (entry.path().extension() != ".yml") continue;
    const std::string text = read_file(entry);
    EXPECT_THAT(text, Not(HasSubstr("ubuntu-latest"))) << entry;
    for (std::size_t at = 0; (at = text.find(kUses, at)) != std::string::npos; ++found) {
      at += kUses.size();
      const std::string name = text.substr(at, text.find_first_of("/@", at) - at);
      const std::string release = text.substr(text.find("@v", at) + 2);
      if (release.starts_with("3.2.2\n")) continue;  // Enterprise Server's, also for Node 24.
      EXPECT_GE(std::stoi(release), first.at(name)) << entry;
    }
  }
  EXPECT_GT(found, 0);
}

TEST_F(TheAction, SavesNoEmptyStateOverAHistoryThatItCannotRead) {
  github.edit()->permissions.erase("actions");
  const PlayedJob played = job(10);
  EXPECT_EQ(played.status, 2);
  EXPECT_THAT(played.log, HasSubstr("`actions: read`"));
  EXPECT_EQ(played.artifact, 0);
}

}  // namespace
}  // namespace perfsheriff
