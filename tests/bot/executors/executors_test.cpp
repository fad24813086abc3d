// What goes wrong on a fleet. tests/e2e/fleet_test.cpp has the real schedulers and the real runner.

#include "bot/config/config.h"
#include "bot/executors/dispatch_payload.h"
#include "bot/executors/executor.h"
#include "bot/executors/remote.h"
#include "bot/executors/slurm/commands.h"
#include "core/base/codec.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/tree.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/manual_clock.h"
#include "tests/support/sandbox.h"
#include "tests/support/variables.h"

namespace perfsheriff::executors {
namespace {

using ::testing::SizeIs;

Job job_named(const std::string& id) { return {.builds = {{}}, .workloads = {{}}, .id = id}; }

JobResult whole_result() {
  return {.builds = {{.log = "/etc/hostname"}},
          .runs = {{.results = {.measurements = {{.name = "sort", .value = 1}}}}}};
}

TestbedConfig testbed_of(const std::string& keys) {
  return parse_config(
             "project: {repo: .}\nsuites: [{name: a, run: a}]\ngithub: {repo: a/b}\n"
             "testbeds: [{" +
                 keys + "}]",
             "perfsheriff.yaml")
      .testbeds.at(0);
}

TEST(FleetKeys, HaveDefaultsAndBelongToTheirExecutor) {
  EXPECT_THAT(testbed_of("executor: actions").actions.labels, ElementsAre("ubuntu-24.04"));
  EXPECT_TRUE(testbed_of("executor: actions").ephemeral);
  EXPECT_FALSE(testbed_of("executor: actions, labels: [self-hosted, gpu]").ephemeral);
  EXPECT_TRUE(testbed_of("executor: actions, labels: self-hosted, ephemeral: true").ephemeral);
  for (const auto& [keys, cause] : std::map<std::string, std::string>{
           {"partition: a", "write `executor: slurm`"},
           {"executor: slurm, labels: a", "write `executor: actions`"},
           {"executor: slurm, gpus: [0]", "Slurm chooses"},
           {"executor: slurm, options: [-A, perf]", "no long option"},
           {"executor: actions, repo: a", "OWNER/NAME"},
           {"executor: actions, repo: a/..", "OWNER/NAME"},
           {"executor: actions, workflow: a/b.yml", "without its directory"}}) {
    EXPECT_THAT(error_of([&] { testbed_of(keys); }), HasSubstr(cause));
  }
}

TEST(FleetCheck, RefusesAnUploadThatEnterpriseServerCannotRun) {
  Variables variables;
  variables.unset_proxies();
  variables.set("GITHUB_TOKEN", FakeGitHub::kToken);
  FakeGitHub server({.prefix = "/api/v3"});
  const Config config{.github =
                          GitHubConfig{FakeGitHub::kRepo, FakeGitHub::kRepo, server.api_url()}};
  const TestbedConfig testbed = testbed_of("executor: actions");
  const std::string path = ".github/workflows/" + testbed.actions.workflow;
  const std::string ours = read_file(source_path(path));
  server.edit()->workflows[testbed.actions.workflow] = {};
  server.edit()->files[path] = ours;
  EXPECT_THAT(error_of([&] { probe_testbed(config, testbed); }), HasSubstr("Change it to v3.2.2"));
  server.edit()->files[path] = replace_all(ours, "upload-artifact@v7", "upload-artifact@v3.2.2");
  EXPECT_THAT(probe_testbed(config, testbed), HasSubstr("has the workflow"));
}

TEST(RemoteResult, IsRefusedUnlessItAnswersTheJobWhole) {
  const Scratch scratch;
  const auto read = [&](const std::string& text) {
    return read_remote_result(scratch.write("result.json", text), job_named("1"));
  };
  EXPECT_EQ(read(encode(whole_result())).fault.message, "");
  EXPECT_EQ(read(R"({"fault": "x"})").fault.kind, Error::Kind::GiveUp);
  EXPECT_EQ(read(R"({"fault": "x", "fault_may_pass": true})").fault.kind, Error::Kind::TryAgain);
  EXPECT_EQ(read(R"({"fault": "x", "machine_is_unfit": true})").fault.kind,
            Error::Kind::UnfitMachine);
  EXPECT_THAT(encode(JobResult{.fault = {"x", Error::Kind::TryAgain}}),
              AllOf(HasSubstr(R"("fault":"x")"), HasSubstr(R"("fault_may_pass":true)")));
  std::vector<std::string> bad{"", "{}", "[]", "null", encode(whole_result()).substr(0, 50)};
  for (const auto spoil : std::initializer_list<void (*)(JobResult&)>{
           [](JobResult& result) { result.runs.clear(); },
           [](JobResult& result) { result.runs.push_back(result.runs[0]); },
           [](JobResult& result) { result.runs[0].build = 1; },
           [](JobResult& result) { result.runs[0].workload = 1; },
           [](JobResult& result) { result.runs[0].round = -1; },
           [](JobResult& result) { result.runs[0].duration = -1s; },
           [](JobResult& result) { result.runs[0].results.measurements[0].value.reset(); },
           [](JobResult& result) { result.builds[0].build = 7; },
           [](JobResult& result) { result.builds[0].commit = "--help"; },
           [](JobResult& result) { result.builds[0].status = Status::Failed; }}) {
    JobResult result = whole_result();
    spoil(result);
    bad.push_back(encode(result));
  }
  for (const std::string& text : bad) {
    const JobResult result = read(text);
    EXPECT_THAT(result.fault.message, HasSubstr("is refused")) << text;
    EXPECT_TRUE(result.fault.kind == Error::Kind::TryAgain && result.builds.empty() &&
                result.runs.empty())
        << text;
  }
}

TEST(DispatchPayload, ShedsItsHintsToFitAndRefusesWhatCannotTravel) {
  Config config;
  Job job = job_named("1");
  const auto sent = [&] {
    return decode_payload(encode_payload(make_payload(config, {}, job))).job;
  };
  for (int number = 0; number < 8000; ++number) {
    job.workloads[0].tests.push_back({fmt::format("BM_Sort<int>/{}", number)});
  }
  EXPECT_THAT(sent().workloads.at(0).tests, SizeIs(8000));
  for (WantedTest& test : job.workloads[0].tests) test.name = short_hash(test.name);
  EXPECT_THAT(sent().workloads.at(0).tests, IsEmpty());
  for (const WantedTest& test : job.workloads[0].tests) job.workloads[0].command += test.name;
  EXPECT_THAT(error_of(sent), HasSubstr("a dispatch takes 60000"));

  job = job_named("1");
  config.nightly.index_url = "https://me:hidden@index.invalid/simple";
  config.nightly.source = SourceKind::Pip;
  EXPECT_EQ(make_payload(config, {}, job).nightly.index_url, "https://index.invalid/simple");
  EXPECT_THAT(error_of(sent), HasSubstr("the secret PERFSHERIFF_INDEX_TOKEN"));
  EXPECT_THAT(error_of([] { decode_payload(encode_payload({.version = "0.0"})); }),
              HasSubstr("perfsheriff 0.0,"));
  for (const char* text : {"", "hello!", "aGVsbG8="}) {
    EXPECT_THAT(error_of([&] { decode_payload(text); }), HasSubstr("none that perfsheriff made"));
  }
}

class ActionsExecutor : public ::testing::Test {
 protected:
  ActionsExecutor() {
    variables.unset_proxies();
    variables.set("GITHUB_TOKEN", FakeGitHub::kToken);
    github.edit()->workflows["perfsheriff-job.yml"] = {{"name", "labels", "job"},
                                                       "${{ inputs.name }}"};
  }

  std::optional<JobResult> poll_for(Duration time, const std::string& id = "1") {
    for (const Time end = clock.now() + time; clock.now() < end; clock.sleep(10s)) {
      if (auto result = executor->poll(id)) return result;
    }
    return std::nullopt;
  }
  FakeGitHub::Run last_run() const { return github.state().runs.rbegin()->second; }
  void end_last_run(const std::string& conclusion, const std::optional<std::string>& artifact) {
    const FakeGitHub::Editing state = github.edit();
    auto& [id, run] = *state->runs.rbegin();
    run.status = "completed";
    run.conclusion = conclusion;
    if (artifact) fake_github::add_artifact(*state.state, {id, "perfsheriff-result", *artifact});
  }

  const std::string zipped = fake_github::zip_of({{"result.json", encode(whole_result())}});
  Variables variables;
  Scratch scratch;
  ManualClock clock;
  FakeGitHub github;
  const Config config{.state_dir = scratch.path(),
                      .github = GitHubConfig{FakeGitHub::kRepo, "", github.api_url()}};
  const TestbedConfig testbed = testbed_of("executor: actions");
  std::unique_ptr<Executor> executor = make_actions_executor(config, testbed, clock);
};

TEST_F(ActionsExecutor, FindsItsRunAfterALostAnswerAndRidesOutAnOutage) {
  github.fail({.method = "POST", .status = 502, .after_effect = true});
  executor->submit(job_named("1"));
  github.fail({.method = "GET", .times = 12});
  EXPECT_FALSE(poll_for(10min));
  end_last_run("success", zipped);
  const std::optional<JobResult> result = poll_for(2min);
  ASSERT_TRUE(result);
  EXPECT_EQ(result->runs.at(0).results.measurements.at(0).value, 1);
  EXPECT_THAT(result->builds.at(0).log, HasSubstr("/actions/runs/"));
  EXPECT_THAT(github.state().runs, SizeIs(1));
}

TEST_F(ActionsExecutor, FollowsARunWhoseWorkflowWasRenamed) {
  executor->submit(job_named("1"));
  github.fail({.path = "*/workflows/*/runs*", .status = 404, .times = 1000});
  end_last_run("success", zipped);
  EXPECT_EQ(poll_for(2min).value().fault.message, "");
}

TEST_F(ActionsExecutor, AfterALongOutageTheNextTryIsTheSameRun) {
  executor->submit(job_named("1"));
  github.fail({.method = "GET", .times = 1000});
  EXPECT_THAT(error_of([&] { poll_for(20min); }, Error::Kind::TryAgain), HasSubstr("502"));
  github.edit()->faults.clear();
  executor->submit(job_named("1"));
  end_last_run("success", encode(whole_result()));  // Not zipped.
  EXPECT_EQ(poll_for(2min).value().fault.message, "");
  EXPECT_THAT(github.state().runs, SizeIs(1));
}

TEST_F(ActionsExecutor, TakesNoResultFromARunThatWasCutShortOrLeftABadOne) {
  const std::vector<std::pair<std::string, std::optional<std::string>>> ends{
      {"cancelled", zipped},
      {"failure", std::nullopt},
      {"success", std::nullopt},
      {"success", zipped.substr(0, 60)},
      {"success", fake_github::zip_of({{"../result.json", encode(whole_result())}})},
      {"success", fake_github::zip_of({{"result.json", "{}"}})}};
  for (const auto& [conclusion, artifact] : ends) {
    executor->submit(job_named("1"));
    end_last_run(conclusion, artifact);
    const JobResult result = poll_for(2min).value();
    EXPECT_THAT(result.fault.message, HasSubstr("/actions/runs/"));
    EXPECT_EQ(result.fault.kind, Error::Kind::TryAgain);
  }
  EXPECT_THAT(github.state().runs, SizeIs(ends.size()));
}

TEST_F(ActionsExecutor, CancelsARunThatIsListedLate) {
  github.edit()->returns_run_details = false;
  const auto list_last_run = [&](bool listed) {
    github.edit()->runs.rbegin()->second.unlisted = !listed;
  };
  executor->submit(job_named("1"));
  list_last_run(false);
  error_of([&] { executor->cancel("1"); }, Error::Kind::TryAgain);
  list_last_run(true);
  executor->cancel("1");
  EXPECT_EQ(last_run().conclusion, "cancelled");

  executor->submit(job_named("2"));
  list_last_run(false);
  EXPECT_THAT(poll_for(5min, "2").value().fault.message, HasSubstr("lists no run"));
  list_last_run(true);
  executor->submit(job_named("2"));
  EXPECT_FALSE(poll_for(1min, "2"));
  EXPECT_EQ(github.state().count_requests("POST", "*/cancel"), 2U);
  EXPECT_EQ(last_run().status, "queued");
}

TEST_F(ActionsExecutor, AsksAboutManyJobsAtOnce) {
  for (int job = 0; job < 40; ++job) executor->submit(job_named(std::to_string(job)));
  for (int second = 0; second < 20; ++second, clock.sleep(1s)) {
    for (int job = 0; job < 40; ++job) EXPECT_FALSE(executor->poll(std::to_string(job)));
  }
  EXPECT_LE(github.state().count_requests("GET", "*/actions/*"), 20U);
}

TEST_F(ActionsExecutor, NamesAMissingWorkflowOrPermission) {
  github.edit()->workflows.clear();
  EXPECT_THAT(error_of([&] { executor->submit(job_named("1")); }), HasSubstr("has no workflow"));
  github.edit()->permissions["actions"] = "read";
  EXPECT_THAT(error_of([&] { executor->submit(job_named("1")); }), HasSubstr("actions=write"));
}

// Scripts stand for Slurm's programs. squeue prints the file "queue", once there is one.
class SlurmExecutor : public ::testing::Test {
 protected:
  SlurmExecutor() {
    play("squeue", "until [ -e queue ] || [ ! -e bin ]; do sleep 0.01; done; cat queue");
    for (const char* name : {"sbatch", "scancel", "scontrol", "sinfo", "sacctmgr"}) play(name, "");
    variables.set("PATH", (scratch / "bin").string() + ":/usr/bin:/bin");
  }

  void play(const std::string& program, const std::string& script) const {
    fs::permissions(scratch.write("bin/" + program,
                                  fmt::format("#!/bin/sh\ncd '{}'\necho \"$*\" >> {}.calls\n{}\n",
                                              scratch.path().string(), program, script)),
                    fs::perms::owner_all);
  }
  // Shell commands with which sbatch refuses a job for a limit of a QOS.
  static std::string refusal_for(const std::string& limit) {
    return fmt::format(R"sh({{ echo "sbatch: error: {}"; echo "sbatch: error: Batch job submission \
failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
exit 1; }} >&2)sh",
                       limit);
  }
  // Shell commands that set $minutes to sbatch's --time.
  static constexpr const char* kReadTime =
      "for word; do case $word in --time=*) minutes=${word#*=};; esac; done\n";

  // Polls job "1" until `done`, and expects no result. The clock stands while a script runs.
  void poll_until(const std::function<bool()>& done, Duration step = 1s) {
    ASSERT_TRUE(eventually([&] {
      if (std::ranges::any_of(process::descendants(), is_running)) return false;
      clock.sleep(step);
      const std::optional<JobResult> result = executor->poll("1");
      EXPECT_FALSE(result) << result->fault.message;
      return result || done();
    }));
  }

  std::vector<std::string> calls_of(const std::string& program) const {
    const fs::path file = scratch / (program + ".calls");
    const std::string text = fs::exists(file) ? read_file(file) : "";
    if (text.empty()) return {};
    const auto lines = split(trim(text), '\n');
    return {lines.begin(), lines.end()};
  }
  static bool is_running(int pid) {
    std::error_code gone;
    return !fs::read_symlink(fmt::format("/proc/{}/exe", pid), gone).empty();
  }
  // The clock stands while a script runs, since one that seems to take minutes is killed.
  JobResult await(const std::string& id, Duration step = 1s) {
    std::optional<JobResult> result;
    eventually([&] {
      if (std::ranges::any_of(process::descendants(), is_running)) return false;
      clock.sleep(step);
      return (result = executor->poll(id)).has_value();
    });
    return result.value();
  }

  Variables variables;
  Scratch scratch;
  ManualClock clock;
  std::unique_ptr<Executor> executor =
      make_slurm_executor({.state_dir = scratch.path()}, {}, "runner", clock);
};

TEST_F(SlurmExecutor, OneSqueueSpeaksForAllJobsAndHoldsUpNoCall) {
  const std::vector<std::string> ids{"1", "2", "3"};
  for (const std::string& id : ids) executor->submit(job_named(id));
  ASSERT_TRUE(eventually([&] {
    for (const std::string& id : ids) EXPECT_FALSE(executor->poll(id));
    return !calls_of("squeue").empty();
  }));
  executor->cancel("3");
  clock.sleep(1min);
  EXPECT_FALSE(executor->poll("1") || executor->poll("2"));
  EXPECT_TRUE(eventually([&] { return !calls_of("scancel").empty(); }));
  EXPECT_THAT(calls_of("scancel"), ElementsAre("--name=perfsheriff-3-1"));
  EXPECT_THAT(calls_of("squeue"), SizeIs(1));
  EXPECT_THAT(calls_of("sbatch").at(0), HasSubstr("--exclusive"));

  scratch.write("jobs/1/try-1/result.json", encode(whole_result()));
  scratch.write("queue", "perfsheriff-1-1|COMPLETED|n1|None\n");
  EXPECT_EQ(await("1").fault.message, "");
  EXPECT_EQ(await("2").fault.message, "Slurm knows no such job");
}

TEST_F(SlurmExecutor, TakesNoResultFromAJobThatWasKilledOrFrozen) {
  int tries = 0;
  for (const char* state : {"PREEMPTED", "NODE_FAIL", "SUSPENDED", "TIMEOUT"}) {
    scratch.write("queue", fmt::format("perfsheriff-1-{}|{}|n1|None\n", ++tries, state));
    executor->submit(job_named("1"));
    scratch.write(fmt::format("jobs/1/try-{}/result.json", tries), encode(whole_result()));
    const JobResult result = await("1");
    EXPECT_THAT(result.fault.message, HasSubstr(fmt::format("{} on n1", state)));
    EXPECT_TRUE(result.fault.kind == Error::Kind::TryAgain && result.runs.empty());
  }
}

TEST_F(SlurmExecutor, WaitsBehindOtherJobsButNotForADeadPartition) {
  using slurm::ListedJob;
  EXPECT_EQ((ListedJob{"PENDING", "", "Resources"}.condition()), ListedJob::JobCondition::Alive);
  EXPECT_EQ((ListedJob{"PENDING", "", "QOSMaxJobsPerUserLimit"}.condition()),
            ListedJob::JobCondition::Alive);
  EXPECT_EQ((ListedJob{"PENDING", "", "QOSMaxCpuPerJobLimit"}.condition()),
            ListedJob::JobCondition::Refused);
  scratch.write("queue", "perfsheriff-1-1|PENDING||ReqNodeNotAvail, UnavailableNodes:n1\n");
  const Time start = clock.now();
  executor->submit(job_named("1"));
  EXPECT_THAT(await("1", 30s).fault.message, HasSubstr("UnavailableNodes:n1"));
  EXPECT_GE(clock.now() - start, 15min);
}

TEST_F(SlurmExecutor, WaitsForNodesThatOtherJobsHaveClaimedUntilNoneIsUp) {
  int tries = 0;
  for (const std::string reason :
       {"Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority "
        "partitions",
        "ReqNodeNotAvail, May be reserved for other job", "ReqNodeNotAvail, UnavailableNodes:n2"}) {
    play("sinfo", "echo 'main*|allocated'; echo 'main*|down*'");
    scratch.write("queue", fmt::format("perfsheriff-1-{}|PENDING||{}\n", ++tries, reason));
    executor->submit(job_named("1"));
    const Time start = clock.now();
    poll_until([&] { return clock.now() - start > 1h; }, 10min);
    EXPECT_EQ(executor->wait_reason("1"), "PENDING (" + reason + ")");
    play("sinfo", "echo 'main*|drained'; echo 'main*|idle*'; echo 'other|idle'");
    EXPECT_THAT(await("1", 10min).fault.message, HasSubstr(reason));
  }
}

TEST_F(SlurmExecutor, AReasonThatNeverClearsIsAFinalFault) {
  using slurm::ListedJob;
  for (const char* reason :
       {"QOSMinCpuNotSatisfied", "QOSMinMemory", "QOSMaxGRESPerNode", "AssocMaxCpuPerNode",
        "QOSNotAllowed", "DependencyNeverSatisfied", "MaxMemPerLimit"}) {
    EXPECT_EQ((ListedJob{"PENDING", "", reason}.condition()), ListedJob::JobCondition::Refused)
        << reason;
  }
  for (const char* reason : {"QOSMaxGRESPerUser", "AssocGrpCPUMinutesLimit", "MaxCpuPerAccount",
                             "ReqNodeNotAvail, Reserved for maintenance"}) {
    EXPECT_EQ((ListedJob{"PENDING", "", reason}.condition()), ListedJob::JobCondition::Alive)
        << reason;
  }
  scratch.write("queue", "perfsheriff-1-1|PENDING||QOSMinGRES\n");
  executor->submit(job_named("1"));
  const JobResult result = await("1");
  EXPECT_THAT(result.fault.message,
              HasSubstr("will not run the job: the job is PENDING (QOSMinGRES)"));
  EXPECT_EQ(result.fault.kind, Error::Kind::GiveUp);
}

TEST_F(SlurmExecutor, TellsAPolicysRefusalsApartByTheLimitsName) {
  for (const auto& [limit, may_pass] :
       std::map<std::string, bool>{{"QOSMaxSubmitJobPerUserLimit", true},
                                   {"AssocGrpSubmitJobsLimit", true},
                                   {"MaxSubmitJobsPerAccount", true},
                                   {"QOSMaxCpuPerJobLimit", false},
                                   {"QOSMinGRES", false}}) {
    play("sbatch", refusal_for(limit));
    executor->submit(job_named("1"));
    const JobResult result = await("1");
    EXPECT_THAT(result.fault.message, HasSubstr(limit));
    EXPECT_EQ(result.fault.kind == Error::Kind::TryAgain, may_pass) << limit;
  }
}

TEST_F(SlurmExecutor, AJobOverTheLimitOnSubmissionsWaitsForOurOthers) {
  play("sbatch", "case $* in *name=perfsheriff-1-*) [ -e room ] || " +
                     refusal_for("QOSMaxSubmitJobPerUserLimit") + ";; esac");
  executor->submit(job_named("2"));
  executor->submit(job_named("1"));
  poll_until([&] { return calls_of("sbatch").size() > 10; }, 1min);
  EXPECT_THAT(executor->wait_reason("1"), HasSubstr("QOSMaxSubmitJobPerUserLimit"));
  scratch.write("room", "");
  play("squeue",
       R"(sed -n 's/.*--job-name=\([^ ]*\).*/\1|RUNNING|n1|None/p' sbatch.calls | tail -1)");
  poll_until([&] { return executor->wait_reason("1").empty(); }, 1min);
}

TEST_F(SlurmExecutor, OurOwnTimeLimitComesDownToAQossMaxWall) {
  play("sacctmgr", "echo; echo 00:05:00; echo 00:50:00; echo 2-00:00:00");
  // With DenyOnLimit, sbatch refuses the job. Without, it waits for ever.
  for (const bool denies : {true, false}) {
    executor =
        make_slurm_executor({.state_dir = scratch / (denies ? "a" : "b")}, {}, "runner", clock);
    play("sbatch",
         fmt::format(R"sh({}for word; do case $word in --job-name=*) name=${{word#*=}};; esac; done
if [ $minutes -le 50 ]; then echo "$name|PENDING||Priority" > queue; else {}; fi)sh",
                     kReadTime,
                     denies ? refusal_for("QOSMaxWallDurationPerJobLimit")
                            : R"(echo "$name|PENDING||QOSMaxWallDurationPerJobLimit" > queue)"));
    executor->submit(job_named("1"));
    poll_until([&] { return executor->wait_reason("1") == "PENDING (Priority)"; });
    EXPECT_THAT(calls_of("sbatch").back(), HasSubstr("--time=50 "));
  }
  EXPECT_EQ(slurm::next_time_limit(5min, ""), 2min) << "with no accounting to ask, it is halved";
  EXPECT_EQ(slurm::next_time_limit(1min, ""), std::nullopt);
}

TEST_F(SlurmExecutor, CheckAsksForTheTimeThatARealJobWould) {
  play("sacctmgr", "echo 00:50:00");
  play("sinfo", "echo 'main*|1-00:00:00'");
  play("sbatch", std::string(kReadTime) + "[ $minutes -le 50 ] || " +
                     refusal_for("QOSMaxWallDurationPerJobLimit"));
  const Config config{.suites = {{.workloads = {{}}}}};
  const auto probe = [&](const std::string& keys) {
    return probe_testbed(config, testbed_of("executor: slurm" + keys));
  };
  EXPECT_THAT(probe(""), HasSubstr("with a time limit of 50 min"));
  EXPECT_THAT(error_of([&] { probe(", time_limit: 2h"); }), HasSubstr("QOSMaxWallDuration"));
  EXPECT_THAT(error_of([&] { probe(", time_limit: 30h"); }), HasSubstr("its partition allows"));

  // Without DenyOnLimit, sbatch --test-only passes any time.
  play("sbatch", "");
  play("sacctmgr",
       "case $* in *user=*) echo '|short';; *) echo 'normal|'; echo 'short|00:50:00';; esac");
  play("scontrol", "echo PartitionName=main AllowQos=ALL Default=YES QoS=N/A");
  EXPECT_THAT(probe(""), HasSubstr("with a time limit of 50 min"));
  EXPECT_THAT(error_of([&] { probe(", time_limit: 2h"); }), HasSubstr("its QOS allows 50 min"));
  EXPECT_THAT(probe(", time_limit: 2h, options: [--qos=normal]"), HasSubstr("of 2 h"));
  play("scontrol", "echo PartitionName=main AllowQos=ALL Default=YES QoS=long");
  EXPECT_THAT(probe(", time_limit: 2h"), HasSubstr("of 2 h"));
}

}  // namespace
}  // namespace perfsheriff::executors
