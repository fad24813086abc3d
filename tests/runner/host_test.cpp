// The machine, as made-up /sys and /proc trees show it.
#include <csignal>

#include <unistd.h>

#include "core/base/text.h"
#include "core/process/linux.h"
#include "runner/host/fingerprint.h"
#include "runner/host/health.h"
#include "runner/measure/interference.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"
#include "tests/support/variables.h"

namespace perfsheriff::runner {
namespace {

using Kind = Error::Kind;

constexpr const char* kCpus = "sys/devices/system/cpu/";

// Two nodes of four cores. Core N has the threads N and N + 8.
class Server : public testing::Test {
 protected:
  Server() {
    for (const char* name : {"DEBUG", "CUDA_VISIBLE_DEVICES"}) variables_.set(name, std::nullopt);
    put_cpu("online", "0-15");
    for (int cpu = 0; cpu < 16; ++cpu) {
      const int core = cpu % 8;
      const int node = core / 4;
      const std::string node_mask = fmt::format("{:08x}\n", 0x0f0f << (4 * node));
      const std::string directory = fmt::format("cpu{}/topology/", cpu);
      put_cpu(directory + "core_cpus", fmt::format("{:08x}\n", 0x0101 << core));
      put_cpu(directory + "core_id", std::to_string(core));
      put_cpu(directory + "package_cpus", node_mask);
      put_cpu(directory + "physical_package_id", std::to_string(node));
      put(fmt::format("sys/devices/system/node/node{}/cpumap", node), node_mask);
    }
    put("sys/devices/system/node/online", "0-1");
    put("proc/cpuinfo", "model name\t: Xeon\nmicrocode\t: 0x2b\nflags\t: fpu sse\n");
    put("proc/loadavg", "0.01 0.02 0.03 1/100 200");
    put("proc/meminfo", "SwapTotal: 0 kB");
  }

  void put(const std::string& path, const std::string& text) const { root_.write(path, text); }
  void put_cpu(const std::string& path, const std::string& text) const { put(kCpus + path, text); }
  void put_each_cpu(const std::string& path, const std::string& text) const {
    for (int cpu = 0; cpu < 16; ++cpu) put_cpu(fmt::format("cpu{}/{}", cpu, path), text);
  }

  Testbed testbed(const Machine& machine = {}) const { return {host_, machine, gpus_}; }

  std::string chosen(const Machine& machine, std::optional<int> near = {}, int busy = -1) const {
    const CorePool pool = testbed(machine).cores;
    const auto is_free = [&](const Core& core) { return core.cpu != busy; };
    return format_cpu_list(measured_cpus(pool.choose(pool.size(), near, is_free)));
  }

  std::string checks(Fitness status, const Machine& machine = {}) const {
    std::vector<std::string> names;
    for (const HostFinding& finding : check_host(testbed(machine))) {
      if (finding.status != status) continue;
      names.push_back(finding.check);
      EXPECT_EQ(finding.remedy.empty(), status < Fitness::Advice) << finding.check;
    }
    return join(names, ", ");
  }

  void add_gpu() {
    put("nvml/count", "1");
    variables_.set("FAKE_NVML", root_ / "nvml");
    gpus_ = find_gpus(program_directory() / "nvml/libnvidia-ml.so.1");
  }

  Scratch root_;
  Host host_{root_.path()};
  Variables variables_;
  GpuInventory gpus_;
};

TEST_F(Server, TakesWholeCoresOfOneNodeAndLeavesOneToTheSystem) {
  EXPECT_EQ(chosen({}), "4-6");
  EXPECT_EQ(chosen({}, 0), "1-3");
  EXPECT_EQ(chosen({.core_count = 4}, 0), "4-7");
  EXPECT_EQ(chosen({.core_count = 7}), "1-7");
  EXPECT_EQ(chosen({.core_count = 8}), "0-7");
  EXPECT_EQ(chosen({.core_list = {9, 1, 2}}), "2,9");
  EXPECT_EQ(format_cpu_list(hardware_threads(testbed().cores.best())), "4-6,12-14");
  EXPECT_THAT(numa_nodes(testbed().cores.best()), ElementsAre(1));
  EXPECT_THAT(error_of([&] { testbed({.core_count = 9}); }, Kind::GiveUp),
              HasSubstr("offers 8 physical cores"));
}

TEST_F(Server, WaitsRatherThanTakeWorseCores) {
  EXPECT_EQ(chosen({}, {}, 4), "5-7");
  EXPECT_EQ(chosen({}, 0, 1), "");
  put_cpu("isolated", "2-3,10-11");
  EXPECT_EQ(chosen({}), "2-3");
  EXPECT_EQ(chosen({}, {}, 2), "");
}

TEST_F(Server, KeepsToTheFastCoresOfAHybridProcessor) {
  put("sys/devices/cpu_atom/cpus", "4-7,12-15");
  EXPECT_EQ(chosen({}), "1-3");
  fs::remove(root_ / "sys/devices/cpu_atom/cpus");
  put_each_cpu("cpu_capacity", "446");
  for (const char* cpu : {"cpu6", "cpu7"}) put_cpu(cpu + std::string("/cpu_capacity"), "1024");
  EXPECT_EQ(chosen({}), "6-7");
}

TEST_F(Server, TuningFixesAnIntelMachineAndRestoringUndoesIt) {
  add_gpu();
  put_each_cpu("cpufreq/scaling_governor", "powersave");
  put_each_cpu("cpuidle/state3/latency", "170");
  put_each_cpu("cpuidle/state3/disable", "0");
  put_cpu("intel_pstate/no_turbo", "0");
  put("proc/irq/9/smp_affinity_list", "0-15");
  put("proc/meminfo", "SwapTotal: 8 kB");
  put("proc/sys/vm/swappiness", "60");
  put("sys/kernel/mm/transparent_hugepage/enabled", "[always] madvise never");
  const Machine machine{.shield = true};
  const std::string advice = "c-states, irqs, huge pages, swap, gpu 0 persistence, gpu 0 clock";
  EXPECT_EQ(checks(Fitness::Fault, machine), "governor, turbo");
  EXPECT_EQ(checks(Fitness::Advice, machine), advice);
  EXPECT_EQ(classify_machine(check_host(testbed(machine))), "untuned server");
  EXPECT_THAT(error_of([&] { throw_if_unfit(check_host(testbed(machine))); }, Kind::UnfitMachine),
              HasSubstr("\ngovernor: 'powersave' changes the clock with the load. Run "));

  tune_host(host_, gpus_.gpus, check_host(testbed(machine)));
  put("proc/sys/vm/swappiness", "10");
  EXPECT_THAT(tune_host(host_, gpus_.gpus, check_host(testbed(machine))), testing::SizeIs(1));
  EXPECT_EQ(checks(Fitness::Fault, machine) + checks(Fitness::Advice, machine), "");
  EXPECT_EQ(classify_machine(check_host(testbed(machine))), "tuned server");
  EXPECT_EQ(host_.read("proc/irq/9/smp_affinity_list"), "0-3,7-11,15");
  EXPECT_EQ(host_.read("nvml/0.lock"), "1200");
  EXPECT_EQ(read_fingerprint(testbed(), std::nullopt)["turbo"], "off");

  restore_host(host_, gpus_.gpus);
  EXPECT_EQ(checks(Fitness::Fault, machine), "governor, turbo");
  EXPECT_EQ(checks(Fitness::Advice, machine), advice);
  EXPECT_EQ(host_.read("proc/sys/vm/swappiness"), "60");
  EXPECT_EQ(host_.read("nvml/0.lock"), "0");
  EXPECT_THAT(restore_host(host_, gpus_.gpus), IsEmpty());
}

TEST_F(Server, KnowsAmdsSwitchesAndSaysWhatItCouldNotSet) {
  put_cpu("cpufreq/boost", "1");
  put_cpu("smt/control", "on");
  EXPECT_EQ(checks(Fitness::Fault), "turbo, isolation, smt");
  const std::vector<HostFinding> findings = check_host(testbed());
  fs::remove_all(root_ / kCpus / "smt");
  const std::vector<TuningStep> steps = tune_host(host_, {}, findings);
  EXPECT_EQ(host_.read(std::string(kCpus) + "cpufreq/boost"), "0");
  EXPECT_EQ(steps.at(1).change, "/sys/devices/system/cpu/smt/control = off");
  EXPECT_THAT(steps.at(1).failure, HasSubstr("No such file"));
  EXPECT_THAT(restore_host(host_, {}), testing::SizeIs(1));

  put_cpu("isolated", "4-7");
  EXPECT_EQ(checks(Fitness::Fault), "turbo, smt");
  put_cpu("isolated", "4-7,12-15");
  EXPECT_EQ(checks(Fitness::Fault), "turbo");
}

TEST_F(Server, TellsLaptopsAndVirtualMachines) {
  put("sys/class/power_supply/BAT0/type", "Battery");
  put("sys/class/power_supply/BAT0/status", "Discharging");
  put("sys/fs/cgroup/cpu.max", "50000 100000");
  put("proc/loadavg", "3.5 1 1 1/100 200");
  EXPECT_EQ(checks(Fitness::Fault, {.shield = true}), "power, cpu quota");
  EXPECT_EQ(checks(Fitness::Advice), "load");
  EXPECT_EQ(classify_machine(check_host(testbed())), "laptop");

  put("proc/cpuinfo", "CPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: 0xd40\n");
  put("sys/class/dmi/id/sys_vendor", "Amazon EC2");
  put("sys/class/dmi/id/product_name", "c7g.large");
  EXPECT_EQ(classify_machine(check_host(testbed())), "virtual machine");
  EXPECT_EQ(read_fingerprint(testbed(), std::nullopt)["cpu"], "Arm implementer 0x41 part 0xd40");
}

TEST_F(Server, TheFingerprintFollowsTheCompilerAndChosenVariables) {
  const fs::path compiler = root_.write("cc", "#!/bin/sh\necho cc 12");
  fs::permissions(compiler, fs::perms::owner_all);
  variables_.set("CXX", compiler);
  variables_.set("OMP_NUM_THREADS", "2");
  Facts facts = read_fingerprint(testbed(), root_ / "memory");
  EXPECT_EQ(facts["compiler"] + facts["microcode"] + facts["$OMP_NUM_THREADS"], "cc 120x2b2");
  EXPECT_EQ(read_fingerprint(testbed(), root_ / "memory"), facts);
  fs::permissions(root_.write("cc", "#!/bin/sh\necho cc 13.1"), fs::perms::owner_all);
  EXPECT_EQ(read_fingerprint(testbed(), root_ / "memory")["compiler"], "cc 13.1");
}

TEST_F(Server, AShieldIsAPartitionUnderCgroupV2) {
  EXPECT_THAT(error_of([&] { Shield(host_, {4}); }, Kind::GiveUp), HasSubstr("has no cpusets"));
  put("sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory");
  const fs::path stale =
      root_.write("sys/fs/cgroup/perfsheriff-shield-1/cpuset.cpus.partition", "root");
  fs::path partition;
  {
    const Shield shield(host_, {4, 5, 12, 13});
    partition = shield.cgroup() / "cpuset.cpus.partition";
    EXPECT_EQ(host_.read("sys/fs/cgroup/cgroup.subtree_control"), "+cpuset");
    EXPECT_EQ(format_cpu_list(shielded_cpus(host_)), "4-5,12-13");
    remove_stale_shields(host_);
    EXPECT_EQ(read_file(partition), "root");
    EXPECT_EQ(read_file(stale), "member");
  }
  EXPECT_EQ(read_file(partition), "member");
}

// The runner and its neighbour live in a cpuset of the test's own, so nothing else is moved.
// Only root can make one, and only under cgroup v1 does a shield stay inside it.
TEST_F(Server, AShieldMovesNeighboursAwayUnderCgroupV1AndIsUndoneAfterACrash) {
  put("sys/fs/cgroup/cpuset/cpuset.cpus", "0-15");
  {
    const Shield shield(host_, {4, 12});
    EXPECT_EQ(host_.read("sys/fs/cgroup/cpuset/perfsheriff-others/cpuset.cpus"), "0-3,5-11,13-15");
  }
  const fs::path parent = "/sys/fs/cgroup/cpuset" + Host().read("proc/self/cpuset").value_or("");
  const std::vector<Core> cores = read_topology(Host()).cores;
  if (::access((parent / "cpuset.cpus").c_str(), W_OK) != 0 || cores.size() < 2) return;

  const fs::path ours = parent / fmt::format("perfsheriff-test-{}", ::getpid());
  fs::create_directory(ours);
  for (const char* file : {"cpuset.cpus", "cpuset.mems"}) {
    ASSERT_TRUE(process::write_kernel_file(ours / file, *process::read_kernel_file(parent / file)));
  }
  const auto inside = [&](process::Command command) {
    command.arguments.insert(command.arguments.begin(),
                             {"sh", "-c", R"(echo $$ > "$0" && exec "$@")", ours / "cgroup.procs"});
    return command;
  };
  const auto may_use = [&](const std::string& pid) {
    return parse_cpu_list(
        process::find_proc_field(*Host().read("proc/" + pid + "/status"), "Cpus_allowed_list"));
  };
  for (const int signal : {0, SIGKILL}) {
    Rig rig;
    const Running neighbour(
        inside({.arguments = {"sh", "-c", "echo $$ > neighbour; exec sleep 999"},
                .directory = rig.scratch.path()}),
        rig.scratch / "log");
    EXPECT_TRUE(rig.appears("neighbour"));
    rig.job.machine = {.core_list = {cores[1].cpu}, .shield = true};
    rig.build("");
    rig.workload(
        "taskset -p -c 0-1023 $$; echo $$ > $RIG/run; until test -e $RIG/go; do sleep 0.01; done");
    const JobDirectory directory = rig.submit();
    Running runner(inside(rig.command(directory)), rig.scratch / "log");
    EXPECT_TRUE(rig.appears("run")) << runner.log();
    EXPECT_EQ(may_use(rig.text("run")), cores[1].threads);
    EXPECT_THAT(may_use(rig.text("neighbour")), Not(testing::Contains(cores[1].cpu)));
    if (signal == 0) rig.scratch.write("go", "");
    runner.stop(signal);
    EXPECT_TRUE(eventually([&] { return FileLock::try_acquire(directory.lock()).has_value(); }));
    EXPECT_THAT(may_use(rig.text("neighbour")), testing::Contains(cores[1].cpu));
  }
  EXPECT_TRUE(eventually([&] { return ::rmdir(ours.c_str()) == 0; }));
}

TEST_F(Server, ReadsTheCountersOfTheRunsCores) {
  put("proc/stat", "cpu 9 9 9 9 9 9 9 9\ncpu1 100 10 40 7 7 7 7 20\ncpu10 9 9 9 9 9 9 9 9\n");
  put_cpu("cpu1/thermal_throttle/core_throttle_count", "3");
  const CoreCounters counters = read_core_counters(host_, {1});
  EXPECT_DOUBLE_EQ(counters.busy.count(), 1.5);
  EXPECT_DOUBLE_EQ(counters.stolen.count(), 0.2);
  EXPECT_EQ(counters.throttles, 3U);
}

TEST(Interference, OnlyOthersDisturbARunThatIsLongEnoughToJudge) {
  const auto cause = [](Duration elapsed, Duration cpu, process::SchedulerStats first,
                        Duration waited, const CoreCounters& cores) {
    const process::SupervisedResult ending{
        .report = {.elapsed = elapsed, .cpu = cpu, .first_thread = first}, .waited = waited};
    return detect_cpu_interference({}, cores, ending, 1).value_or(Disturbance{"none"}).cause;
  };
  EXPECT_EQ(cause(30ms, 24ms, {24ms, 6ms}, 0s, {}),
            "other processes took its cores for 20% of the run");
  EXPECT_EQ(cause(1s, 5ms, {5ms, 995ms}, 995ms, {1s}), "none") << "too short";
  EXPECT_EQ(cause(1s, 1s, {250ms, 750ms}, 3s, {1s}), "none") << "four threads of its own";
  EXPECT_EQ(cause(1s, 100ms, {100ms, 1ms}, 1ms, {1s}), "none") << "asleep while others ran";
  EXPECT_THAT(cause(1s, 500ms, {1ms, 0s}, 400ms, {1s}), HasSubstr("40%")) << "a child waited";
  EXPECT_THAT(cause(1s, 1s, {1s, 0s}, 0s, {900ms, 110ms}), HasSubstr("the hypervisor took"));
  EXPECT_EQ(cause(50ms, 50ms, {50ms, 0s}, 0s, {50ms, 10ms}), "none") << "one tick is rounding";
  EXPECT_THAT(cause(1s, 1s, {1s, 0s}, 0s, {1s, 0s, 1}), HasSubstr("overheated"));
}

TEST_F(Server, AGpuIsSharedOnlyWithAProcessThatIsNotOurs) {
  add_gpu();
  const auto cause = [&](const std::string& on_gpu, const std::vector<int>& ours) {
    put("nvml/0.processes", "");
    GpuMonitor watch(gpus_.gpus);
    put("nvml/0.processes", on_gpu);
    watch.observe(ours);
    EXPECT_EQ(watch.mean_utilization_pct(), 90);
    return watch.disturbance().value_or(Disturbance{"none"}).cause;
  };
  put("nvml/0.utilization", "90");
  EXPECT_EQ(cause("7", {7, 8}), "none");
  EXPECT_EQ(cause("7 99", {7, 8}), "another process used GPU 0");
  EXPECT_EQ(cause("5007", {7}), "none") << "ours, as the host numbers it";
  EXPECT_EQ(cause("5007 5099", {7}), "another process used GPU 0");
}

TEST_F(Server, AGpusClockIsItsMeanAtWorkAndOnlyABrakeSpoilsARun) {
  add_gpu();
  put("nvml/0.rated", "2040");
  GpuMonitor watch(gpus_.gpus);
  // An L4: idle, at its power cap, and idle again.
  for (const auto& [reasons, clock] :
       {std::pair("1", "210"), {"4", "810"}, {"4", "1080"}, {"1", "210"}}) {
    put("nvml/0.reasons", reasons);
    put("nvml/0.clock", clock);
    watch.observe({7});
  }
  EXPECT_EQ(watch.clocks().at(0).text(), "945 MHz (power cap)");
  put("nvml/0.reasons", "32");
  watch.observe({7});
  EXPECT_FALSE(watch.disturbance());
  put("nvml/0.reasons", "136");
  watch.observe({7});
  EXPECT_TRUE(watch.disturbance().value().invalidates_results);
}

// "x" for each start that is judged to be throttled. A start is its clock and its build.
std::string marks_of(const std::vector<std::pair<double, std::size_t>>& starts,
                     ClockLimit limit = ClockLimit::Power) {
  ClockHistory history;
  std::string marks;
  for (const auto& [clock, build] : starts) {
    marks += history.check_and_record(0, build, {{{0, clock, limit}}}) ? 'x' : '.';
  }
  return marks;
}

TEST(GpuClocks, AreJudgedAgainstTheJobsOtherRuns) {
  EXPECT_EQ(marks_of({{950, 0}, {1081, 0}, {810, 0}, {900, 0}}), "....") << "a healthy L4";
  EXPECT_EQ(marks_of({{1785, 0}, {1470, 0}, {1600, 0}}), "...") << "a healthy L40S";
  EXPECT_EQ(marks_of({{950, 0}, {400, 0}, {950, 0}, {400, 0}}), ".x.x");
  EXPECT_EQ(marks_of({{950, 0}, {400, 0}}, ClockLimit::Temperature), ".x");
  EXPECT_EQ(marks_of({{950, 0}, {400, 0}}, ClockLimit::None), "..") << "it had little to do";
  EXPECT_EQ(marks_of({{2040, 0}, {950, 0}, {950, 0}, {950, 0}}), ".x..") << "it began cold";
  EXPECT_EQ(marks_of({{1500, 0}, {900, 1}, {900, 1}, {1500, 0}, {1500, 0}, {900, 1}}), ".x....")
      << "one build draws more power";

  ClockHistory history;
  history.check_and_record(0, 0, {{{0, 2000, ClockLimit::Power}}});
  EXPECT_FALSE(history.check_and_record(1, 0, {{{0, 900, ClockLimit::Power}}})) << "another suite";
  EXPECT_FALSE(history.check_and_record(0, 0, {{{1, 900, ClockLimit::Power}}})) << "another card";
  EXPECT_EQ(history.check_and_record(0, 0, {{{0, 900, ClockLimit::Power}}}).value().cause,
            "GPU 0 was throttled to 900 MHz (power cap), from 2000 MHz in the job's other runs");
}

}  // namespace
}  // namespace perfsheriff::runner
