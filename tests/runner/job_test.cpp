// A job's life: its order, its limits, and being stopped at any point.
#include <csignal>
#include <set>

#include <sched.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/process/linux.h"
#include "runner/host/host.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"

namespace perfsheriff::runner {
namespace {

using ::testing::EndsWith;
using ::testing::SizeIs;

constexpr const char* kEscape =
    "setsid sleep 999 & echo $! > $RIG/detached; sleep 999 & echo $! > $RIG/child; wait";
constexpr const char* kWaitForGo = "until test -e $RIG/go; do sleep 0.01; done";

TEST(Job, BuildsFirstAndThenRunsShuffledRoundsOnOneCore) {
  Rig rig;
  for (const char* name : {"a", "b"})
    rig.build("printf B >> $RIG/order", {.files = {{"name", name}}});
  rig.workload("cat name >> $RIG/order; grep Cpus_allowed_list /proc/self/status >> $RIG/cpus")
      .cores = 1;
  rig.job.rounds = 12;
  const JobResult result = rig.run();

  std::string order;
  std::string with_repeats;
  for (const auto& run : result.runs) {
    order += run.build == 0 ? 'a' : 'b';
    with_repeats.append(static_cast<std::size_t>(run.started), order.back());
  }
  EXPECT_EQ(rig.text("order"), "BB" + with_repeats);
  std::set<std::string> rounds;
  for (std::size_t at = 0; at < order.size(); at += 2) rounds.insert(order.substr(at, 2));
  EXPECT_THAT(rounds, ElementsAre("ab", "ba"));
  EXPECT_THAT(result.runs, SizeIs(24));
  const std::string cpus = rig.text("cpus");
  const auto lines = split(cpus, '\n');
  EXPECT_THAT(lines, testing::Each(lines.at(0)));
  EXPECT_THAT(parse_cpu_list(process::find_proc_field(cpus, "Cpus_allowed_list")), SizeIs(1));
  EXPECT_TRUE(result.fingerprint.contains("kernel") && result.fingerprint.contains("cpu"));
}

TEST(Job, TheFingerprintNamesTheToolsThatTheCommandsUse) {
  Rig rig;
  rig.build("");
  rig.workload("true python3");
  const JobResult result = rig.run();
  EXPECT_THAT(result.fingerprint,
              testing::Contains(testing::Pair("python3", HasSubstr("Python 3"))));
  EXPECT_FALSE(result.fingerprint.contains("go"));
}

TEST(Job, TheFingerprintNamesNoDefaultInterpreterWhereACommandPicksAnother) {
  Rig rig;
  rig.build("touch pyproject.toml");
  rig.workload("true /opt/old/bin/python3.8");
  EXPECT_THAT(rig.run().fingerprint, Not(testing::Contains(testing::Key(HasSubstr("python")))));
}

TEST(Job, AFailedBuildIsAnOutcomeWithTheTailOfItsLog) {
  Rig rig;
  rig.build("seq 1000; echo 'no such header' >&2; false | cat; echo unreached");
  rig.build("sleep 999").recipe.timeout = 50ms;
  rig.build("true");
  rig.job.builds.push_back(rig.job.builds[0]);
  rig.workload("true");
  const JobResult result = rig.run();

  ASSERT_THAT(result.builds, SizeIs(4));
  EXPECT_EQ(result.builds[0].status, Status::Failed);
  EXPECT_THAT(result.builds[0].reason, EndsWith("1000\nno such header"));
  EXPECT_LT(result.builds[0].reason.size(), 200U);
  EXPECT_THAT(read_file(result.builds[0].log), testing::StartsWith("1\n2\n"));
  EXPECT_EQ(result.builds[1].status, Status::Timeout);
  EXPECT_EQ(result.builds[3].status, Status::Failed);
  EXPECT_EQ(result.builds[3].started, 0);
  ASSERT_THAT(result.runs, SizeIs(1));
  EXPECT_EQ(result.runs[0].build, 2U);
  EXPECT_THAT(result.kept_builds, ElementsAre(key_of(rig.job.builds[2])));
}

TEST(Job, TheWholeTreeIsGoneBeforeTheNextRun) {
  Rig rig;
  rig.build("");
  rig.job.rounds = 2;
  const std::string check = "for pid in $(cat $RIG/pids); do ! kill -0 $pid || exit 9; done; ";
  rig.scratch.write("pids", "");
  rig.workload(check + "setsid sleep 999 & echo $! >> $RIG/pids; sleep 999 & wait").timeout = 1s;
  rig.workload(check + "(setsid sleep 999 & echo $! >> $RIG/pids)");
  for (const auto& run : rig.run().runs) {
    EXPECT_EQ(run.status, run.workload == 0 ? Status::Timeout : Status::Ok) << run.reason;
    EXPECT_EQ(run.results.measurements.at(0).value.has_value(), run.workload == 1);
  }
  const std::string pids = rig.text("pids");
  for (const auto pid : split(pids, '\n')) EXPECT_FALSE(is_alive(std::string(pid)));
}

TEST(Job, ACommandThatSignalsItsGroupHarmsOnlyItself) {
  Rig rig;
  rig.build("");
  rig.workload("kill -SEGV 0");
  EXPECT_THAT(rig.run().runs.at(0).reason, HasSubstr("status 139 (SIGSEGV)"));
}

TEST(Job, MemoryIsMeasuredAndLimited) {
  constexpr std::uint64_t kMiB = 1 << 20;
  Rig rig;
  rig.build("");
  rig.workload("true");
  rig.workload("dd if=/dev/zero of=/dev/null bs=64M count=1");
  // Neither of the two passes the limit alone.
  rig.workload("for _ in 1 2; do dd if=/dev/zero bs=64M | sleep 999 & done; wait").memory =
      100 * kMiB;
  for (const auto& run : rig.run().runs) {
    EXPECT_EQ(run.peak_memory > 64 * kMiB, run.workload > 0) << run.peak_memory;
    EXPECT_EQ(run.reason.find("memory limit of 100 MiB") != std::string::npos, run.workload == 2);
  }
}

TEST(Job, OutputIsLimited) {
  Rig rig;
  rig.build("head -c 40M /dev/zero; echo last words");
  rig.workload("cat /dev/zero", "auto");
  const JobResult result = rig.run();
  const std::string log = read_file(result.builds.at(0).log);
  EXPECT_LT(log.size(), 17U << 20);
  EXPECT_TRUE(log.ends_with("last words\n"));
  EXPECT_THAT(result.runs.at(0).reason, HasSubstr("printed more than 256 MiB"));
}

class Stop : public testing::TestWithParam<int> {};

TEST_P(Stop, EndsTheTreeAndARestartRepeatsNothingThatFinished) {
  Rig rig;
  rig.build("printf b >> $RIG/starts");
  rig.job.rounds = 3;
  rig.workload(
      fmt::format("printf r >> $RIG/starts; if test $(< $RIG/starts) = brr; then {}; fi", kEscape));
  const JobDirectory directory = rig.submit();
  Running runner = rig.start(directory);
  ASSERT_TRUE(rig.appears("child"));
  ::kill(std::stoi(read_file(directory.pid())), GetParam());
  EXPECT_EQ(runner.wait(), 128 + GetParam());
  ASSERT_TRUE(eventually([&] { return FileLock::try_acquire(directory.lock()).has_value(); }));
  EXPECT_FALSE(is_alive(rig.text("child")) || is_alive(rig.text("detached")));
  EXPECT_FALSE(fs::exists(directory.result()));

  append_file(directory.journal(), R"({"run": {"bui)");
  const JobResult result = rig.finish(directory);
  EXPECT_EQ(rig.text("starts"), "brrrr");
  EXPECT_EQ(result.builds.at(0).started, 1);
  std::vector<int> starts(result.runs.size());
  std::ranges::transform(result.runs, starts.begin(), &perfsheriff::Run::started);
  EXPECT_THAT(starts, ElementsAre(1, 2, 1));
}

INSTANTIATE_TEST_SUITE_P(Job, Stop, testing::Values(SIGTERM, SIGKILL));

TEST(Job, ARestartEndsWhatARunnerLeftWhenAllOfItWasKilled) {
  Rig rig;
  rig.build("");
  rig.workload(fmt::format("test -e $RIG/child || {{ echo $PPID > $RIG/launcher; {}; }}", kEscape));
  const JobDirectory directory = rig.submit();
  Running runner = rig.start(directory);
  ASSERT_TRUE(rig.appears("child"));
  std::vector<int> line{std::stoi(rig.text("launcher"))};
  while (line.back() != std::stoi(read_file(directory.pid()))) {
    const std::string status = read_file(fmt::format("/proc/{}/status", line.back()));
    line.push_back(std::stoi(process::find_proc_field(status, "PPid")));
  }
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const int pid : line) ::kill(pid, signal);
  }
  ASSERT_TRUE(eventually([&] { return FileLock::try_acquire(directory.lock()).has_value(); }));
  EXPECT_TRUE(is_alive(rig.text("detached")));
  EXPECT_EQ(rig.finish(directory).runs.at(0).status, Status::Ok);
  EXPECT_TRUE(eventually([&] { return !is_alive(rig.text("detached")); }));
}

TEST(Job, ASecondRunnerLeaves) {
  Rig rig;
  rig.build(fmt::format("echo once >> $RIG/starts; {}", kWaitForGo));
  const JobDirectory directory = rig.submit();
  Running first = rig.start(directory);
  ASSERT_TRUE(rig.appears("starts"));
  EXPECT_THAT(process::capture(rig.command(directory)).err,
              HasSubstr("another runner has the job"));
  rig.scratch.write("go", "");
  EXPECT_EQ(first.wait(), 0);
  EXPECT_EQ(rig.text("starts"), "once");
}

// While one job measures, a second one comes with `build`, and must log `message` and wait.
void expect_to_wait(Rig& rig, const std::string& build, const std::string& message) {
  rig.build("");
  rig.workload(fmt::format("echo first >> $RIG/order; {}; echo done >> $RIG/order", kWaitForGo));
  rig.job.machine.core_list = {::sched_getcpu()};
  Running first = rig.start(rig.submit());
  ASSERT_TRUE(rig.appears("order"));
  rig.job.builds[0].recipe.command = build;
  rig.job.workloads[0].command = "echo second >> $RIG/order";
  Running second = rig.start(rig.submit());
  EXPECT_TRUE(eventually([&] { return second.log().find(message) != std::string::npos; }));
  rig.scratch.write("go", "");
  EXPECT_EQ(second.wait(), 0);
  EXPECT_THAT(rig.text("order"), testing::StartsWith("first\ndone\n"));
}

TEST(Locks, TwoJobsNeverShareACore) {
  Rig rig;
  expect_to_wait(rig, "", "waiting for cores");
}

TEST(Locks, NoBuildRunsBesideAMeasurement) {
  Rig rig;
  expect_to_wait(rig, "echo build >> $RIG/order", "locks/measuring");
}

TEST(Locks, ACommandMayStartARunnerItself) {
  Rig rig;
  rig.build("");
  rig.workload("true");
  const JobDirectory inner = rig.submit();
  rig.job.workloads[0].command = join(rig.command(inner).arguments, " ");
  EXPECT_EQ(rig.run().runs.at(0).status, Status::Ok);
  EXPECT_TRUE(fs::exists(inner.result()));
}

TEST(Job, ABusyNeighbourMarksRunsAndCostsABoundedNumberOfRepeats) {
  Rig rig;
  const int cpu = ::sched_getcpu();
  const Running neighbour({.arguments = {"taskset", "-c", std::to_string(cpu), "bash", "-c",
                                         fmt::format("echo on > {}; while :; do :; done",
                                                     (rig.scratch / "busy").string())}},
                          rig.scratch / "neighbour.log");
  ASSERT_TRUE(rig.appears("busy"));
  rig.build("");
  // Spins until it has had 60 ms of its core.
  rig.workload("until read -r ran _ < /proc/$$/schedstat && ((ran > 60000000)); do :; done");
  rig.job.machine.core_list = {cpu};
  rig.job.rounds = 5;
  std::vector<int> starts;
  for (const auto& run : rig.run().runs) {
    EXPECT_THAT(run.disturbance, HasSubstr("took its cores"));
    starts.push_back(run.started);
  }
  EXPECT_THAT(starts, ElementsAre(4, 4, 4, 1, 1));
}

TEST(Job, WhatTheMachineLacksIsAFaultBeforeAnyBuild) {
  Rig rig;
  rig.build("echo built > $RIG/built");
  rig.workload("true").cores = 9999;
  EXPECT_THAT(rig.fault(), HasSubstr("suite ops asks for 9999 cores"));
  rig.job.workloads[0].cores.reset();
  rig.job.machine = {.core_list = {8000}};
  EXPECT_THAT(rig.fault(), HasSubstr("names CPU 8000"));
  rig.job.machine = {.user = "no-such-account"};
  EXPECT_THAT(rig.fault(), HasSubstr("'no-such-account' does not exist"));
  rig.job.machine = {.strict = true};
  rig.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  EXPECT_THAT(rig.fault(), HasSubstr("switched on by CUDA_LAUNCH_BLOCKING"));
  EXPECT_EQ(rig.text("built"), "");
}

TEST(Job, AnotherAccountCanBuildAndReportButNotReadOurFiles) {
  Rig rig;
  rig.build("id -un > who; touch $PERFSHERIFF_PREFIX/a $PERFSHERIFF_CACHE/a; echo >/dev/stderr");
  rig.job.machine.user = "nobody";
  if (::geteuid() != 0) {
    rig.job.machine.user = "root";
    EXPECT_THAT(rig.fault(), HasSubstr("only root may"));
    return;
  }
  fs::permissions(rig.scratch.path(), fs::perms::others_exec, fs::perm_options::add);
  fs::permissions(rig.scratch.write("secret", figures({{"secret", 1}})), fs::perms::owner_all);
  rig.workload("test $(<who) = nobody; test ! -r $RIG/secret; test ! -r /proc/$PPID/environ; " +
                   print({{"a", 1}}) + " > $PERFSHERIFF_OUTPUT",
               "auto");
  rig.workload("ln -s $RIG/secret $PERFSHERIFF_OUTPUT", "auto");
  const JobResult result = rig.run();
  ASSERT_THAT(result.runs, SizeIs(2)) << result.builds.at(0).reason;
  for (const auto& run : result.runs) {
    EXPECT_EQ(run.reason, run.workload == 0 ? "" : "$PERFSHERIFF_OUTPUT: it is not a plain file");
  }
}

TEST(Job, CanariesAreTakenBeforeAndAfterIfBothJobAndTestbedWantThem) {
  Rig rig;
  const fs::path runner = rig.scratch / "bin/perfsheriff-runner";
  fs::create_directories(runner.parent_path());
  fs::copy_file(program_directory() / "perfsheriff-runner", runner);
  const auto kernels = rig.scratch.write(
      "bin/perfsheriff-kernels", "#!/bin/sh\ntest -e ${0%/*}/../ran && " + print({{"canary", 4}}) +
                                     " || " + print({{"canary", 2}}));
  fs::permissions(kernels, fs::perms::owner_all);
  rig.build("");
  rig.workload("touch $RIG/ran");
  rig.job.canaries = true;
  for (const bool wanted : {true, false}) {
    rig.job.machine.canaries = wanted;
    const JobDirectory directory = rig.submit();
    process::Command command = rig.command(directory);
    command.arguments[0] = runner;
    process::capture(command);
    const auto canaries = rig.finish(directory).canaries;
    ASSERT_THAT(canaries, SizeIs(wanted ? 1 : 0));
    if (wanted) {
      EXPECT_THAT(canaries[0].samples, ElementsAre(2, 4));
    }
  }
}

TEST(Job, AnUnreadableJobIsBadInput) {
  Rig rig;
  const process::CommandResult done =
      process::capture(rig.command({rig.scratch.write("j/job.json", "{\n,").parent_path()}));
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.err, HasSubstr("job.json:2"));
}

}  // namespace
}  // namespace perfsheriff::runner
