// The same work on a real Slurm cluster and on the stand-in's Actions runner.

#include "tests/e2e/fleet.h"

#include <csignal>

#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github_actions.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;

// Each run notes its environment. While the file "hold" exists, it notes its process and waits.
constexpr const char* kSuite = R"yaml(
suites:
  - name: ops
    run: |
      env > BOX/environment
      grep Cpus_allowed_list /proc/self/status >> BOX/environment
      if [ -e BOX/hold ]; then echo $$ >> BOX/starts; fi
      while [ -e BOX/hold ]; do sleep 0.05; done
      cat figures.json
)yaml";

class OnAFleet : public ::testing::Test {
 protected:
  OnAFleet() {
    box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
    github.edit()->roles["mona"] = "write";
    first = commit(10);
  }

  std::string commit(double sort) {
    return box.repo.commit({.files = {{"figures.json", figures({{"sort", sort}})}}});
  }
  // `keys` are the testbed's.
  void configure(const std::string& keys, const std::string& more = kSuite) const {
    box.configure(
        fmt::format("testbeds: [{{name: pool, canaries: false, {}}}]\nnightly: {{poll: 1s, {}}}\n"
                    "github: {{repo: {}, api_url: \"{}\"}}\n{}",
                    keys, source, FakeGitHub::kRepo, github.api_url(),
                    replace_all(more, "BOX", box.scratch.path().string())));
  }
  std::string text_of(std::string_view name) const {
    return fs::exists(box.scratch / name) ? read_file(box.scratch / name) : "";
  }
  std::ptrdiff_t held_runs() const { return std::ranges::count(text_of("starts"), '\n'); }
  bool last_run_is_alive() const {
    return fs::exists(fs::path("/proc") / split(trim(text_of("starts")), '\n').back() / "cwd");
  }
  bool is_measured() const {
    return box.run({"status"}).out.find("on pool: measured") != std::string::npos;
  }

  FakeGitHub github;
  Sandbox box;
  std::string first;
  std::string source = "source: git";
};

class AnyFleet : public OnAFleet, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "slurm") {
      SKIP_UNLESS(SlurmCluster::is_installed(), "Slurm and munge");
      fleet = std::make_unique<SlurmCluster>(box);
    } else {
      github.edit()->returns_run_details = GetParam() == "actions";
      fleet = start_actions_runner(github, box);
    }
    configure(GetParam() == "slurm" ? "executor: slurm" : "executor: actions");
  }
  void hold() const { box.scratch.write("hold", ""); }
  void release() const { fs::remove(box.scratch / "hold"); }

  std::unique_ptr<Fleet> fleet;
};

TEST_P(AnyFleet, CarriesNightliesAndABisection) {
  EXPECT_THAT(box.ok({"check"}), HasSubstr(" pool"));
  box.ok({"serve", "--once"});
  EXPECT_EQ(fleet->submitted(), 1U);
  EXPECT_THAT(text_of("environment"), Not(HasSubstr(FakeGitHub::kToken)));

  box.repo.commit();
  const std::string culprit = commit(13);
  box.repo.commit();
  box.ok({"serve", "--once"});
  const auto issues = github.state().issues;
  ASSERT_THAT(issues, SizeIs(1));
  EXPECT_THAT(issues.at(1).body, HasSubstr(fmt::format(R"("commit2": "{}")", culprit)));
  EXPECT_EQ(fleet->alive(), 0U);
}

TEST_P(AnyFleet, AfterARestartTheJobInFlightIsPickedUp) {
  hold();
  Running stopped = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return held_runs() == 1; })) << stopped.log();
  EXPECT_EQ(stopped.stop(SIGTERM), 0);

  Running killed = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return killed.log().find("was in flight") != std::string::npos; }));
  killed.stop(SIGKILL);
  EXPECT_TRUE(last_run_is_alive());

  release();
  box.ok({"serve", "--once"});
  EXPECT_TRUE(is_measured());
  EXPECT_EQ(fleet->submitted(), 1U);
  EXPECT_EQ(held_runs(), 1);
}

TEST_P(AnyFleet, ACommentOrCtrlCCancelsTheJob) {
  box.ok({"serve", "--once"});
  hold();
  Running terminal = box.start({"compare", first, first});
  ASSERT_TRUE(eventually([&] { return held_runs() == 1; })) << terminal.log();
  terminal.stop(SIGINT);
  EXPECT_TRUE(eventually([&] { return fleet->alive() == 0 && !last_run_is_alive(); }));

  Running daemon = box.start({"serve"});
  const std::int64_t thread = github.add_issue({.author = "pat"});
  github.add_comment(thread, "mona", fmt::format("/perf compare {0}..{0}", first));
  ASSERT_TRUE(eventually([&] { return held_runs() == 2; })) << daemon.log();
  github.add_comment(thread, "mona", "/perf cancel");
  EXPECT_TRUE(eventually([&] { return fleet->alive() == 0 && !last_run_is_alive(); }));
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  EXPECT_EQ(fleet->submitted(), 3U);
}

TEST_P(AnyFleet, AJobThatLosesItsMachineStartsOverAndAccusesNobody) {
  hold();
  Running daemon = box.start({"serve", "--once"});
  ASSERT_TRUE(eventually([&] { return held_runs() == 1; })) << daemon.log();
  fleet->lose_machine();
  ASSERT_TRUE(eventually([&] { return held_runs() == 2; })) << daemon.log();
  release();
  EXPECT_EQ(daemon.wait(), 0);
  EXPECT_THAT(daemon.log(), HasSubstr("will be tried again"));
  EXPECT_TRUE(is_measured());
  EXPECT_EQ(fleet->submitted(), 2U);
  EXPECT_EQ(box.ok({"cases"}), "No cases.\n");
}

INSTANTIATE_TEST_SUITE_P(On, AnyFleet,
                         ::testing::Values("slurm", "actions", "actions_without_run_details"),
                         [](const auto& test) { return test.param; });

TEST_F(OnAFleet, SlurmGivesTheCoresGpusAndTimeAndTheRunnerKeepsToThem) {
  SKIP_UNLESS(SlurmCluster::is_installed(), "Slurm and munge");
  const SlurmCluster cluster(box);
  const auto last_job = [&] {
    const std::string jobs = cluster.ask({"scontrol", "--oneliner", "show", "job"});
    return std::string(split(trim(jobs), '\n').back());
  };
  box.environment["CUDA_VISIBLE_DEVICES"] = "0,1";
  configure("executor: slurm, cores: 1, partition: short, options: [--comment=ours]");
  box.ok({"serve", "--once"});
  EXPECT_TRUE(is_measured());
  // The limit that its timeouts give is lowered to the partition's.
  for (const char* fact :
       {"Partition=short", "TimeLimit=00:05:00", "CPUs/Task=1", "Comment=ours"}) {
    EXPECT_THAT(last_job(), HasSubstr(fact));
  }
  EXPECT_THAT(text_of("environment"), HasSubstr("\nCUDA_VISIBLE_DEVICES=\n"));
  // Left to itself the runner spares the first core, but that is the one that Slurm gave it.
  EXPECT_THAT(text_of("environment"), HasSubstr("Cpus_allowed_list:\t0\n"));

  configure("executor: slurm, cores: 1, gpus: 1, time_limit: 90s");
  box.repo.commit();
  box.ok({"serve", "--once"});
  EXPECT_THAT(last_job(), HasSubstr("TimeLimit=00:02:00"));
  EXPECT_THAT(text_of("environment"), HasSubstr("\nCUDA_VISIBLE_DEVICES=0\n"));

  configure("executor: slurm, partition: absent");
  EXPECT_EQ(box.run({"check"}).status, 2);
  const process::CommandResult refused = box.run({"compare", first, first});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, HasSubstr("invalid partition"));
  EXPECT_THAT(refused.err, Not(HasSubstr("tried again")));
}

TEST_F(OnAFleet, StatusSaysWhySlurmHasNotStartedAJob) {
  SKIP_UNLESS(SlurmCluster::is_installed(), "Slurm and munge");
  const SlurmCluster cluster(box);
  for (int job = 0; job < 2; ++job) {
    cluster.ask(
        {"sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=sleep 600"});
  }
  configure("executor: slurm");
  Running night = box.start({"serve", "--once"});
  std::string status;
  EXPECT_TRUE(eventually([&] {
    status = box.run({"status"}).out;
    return status.find("reserved for jobs in higher priority partitions") != std::string::npos;
  })) << status;
  EXPECT_THAT(status, HasSubstr("Queue:\n  waiting "));
  cluster.ask({"scancel", "--partition=urgent"});
  EXPECT_EQ(night.wait(), 0);
  EXPECT_TRUE(is_measured());
}

TEST_F(OnAFleet, AnActionsRunnerGetsTheConfigurationsDirectoryFromGitAndKeepsItsBuilds) {
  const std::unique_ptr<Fleet> runner = start_actions_runner(github, box);
  configure("executor: actions, labels: [self-hosted, gpu]", R"yaml(
project: {repo: ../repo, build: echo built >> BOX/builds}
suites: [{name: ops, run: 'cat "$PERFSHERIFF_CONFIG_DIR/data/figures.json"'}]
)yaml");
  TestRepo settings(box.scratch / "settings");
  settings.commit({.files = {{"data/figures.json", figures({{"from-settings", 3}})}}});
  fs::rename(box.scratch / "perfsheriff.yaml", settings.path() / "perfsheriff.yaml");
  const std::vector<std::string> compare{"compare", first, first, "--config",
                                         settings.path() / "perfsheriff.yaml"};
  const process::CommandResult refused = box.run(compare);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("has no origin"));
  EXPECT_EQ(runner->submitted(), 0U);

  const TestRepo origin(box.scratch / "origin");
  settings.git({"remote", "add", "origin", origin.url()});
  EXPECT_THAT(box.run(compare).err, HasSubstr("Push it"));

  settings.git({"push", "--quiet", "origin", "main:pushed"});
  for (int time = 0; time < 2; ++time) EXPECT_THAT(box.ok(compare), HasSubstr("from-settings"));
  EXPECT_EQ(text_of("builds"), "built\n");
  EXPECT_EQ(github.state().runs.begin()->second.inputs.at("labels"), R"(["self-hosted","gpu"])");
}

TEST_F(OnAFleet, AnActionsRunnerFetchesAPublishedBuildWithItsOwnToken) {
  const std::unique_ptr<Fleet> runner = start_actions_runner(github, box);
  const auto run =
      fake_github::add_run(*github.edit().state, {.workflow = "ci.yml", .head = first});
  const std::string zip = fake_github::zip_of({{"figures.json", figures({{"published", 4}})}});
  fake_github::add_artifact(*github.edit().state, {run, "app", zip});
  source = "source: workflow, workflow: ci.yml, artifact: app";
  configure("executor: actions");
  box.ok({"serve", "--once"});
  EXPECT_THAT(box.ok({"export"}), HasSubstr("published"));
  EXPECT_FALSE(fs::exists(box.scratch / ".perfsheriff/downloads"));
  EXPECT_THAT(text_of("environment"), Not(HasSubstr(FakeGitHub::kToken)));
}

}  // namespace
}  // namespace perfsheriff
