#include "runner/host/health.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/error.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/model/unfit.h"
#include "core/process/kernel_files.h"
#include "runner/host/settings.h"
#include "runner/host/tuning.h"

namespace perfsheriff {
namespace {

using enum Fitness;

constexpr const char* kTune = "Run `perfsheriff doctor --tune` as root";
constexpr const char* kVirtualization = "virtualization";
constexpr const char* kPower = "power";
// The idle states C1 and C1E wake within this time. Deeper states also flush the caches.
constexpr double kShallowWakeMicroseconds = 10;
// A one-minute load average below this is the system's normal background activity.
constexpr double kQuietLoad = 0.5;

// What each check looks at: the host, and the cores that a job would use.
struct Patient {
  const Host& host;
  const Testbed& testbed;
  std::vector<Core> cores;

  std::string text(std::string_view path) const { return host.read(path).value_or(""); }
  std::string cpus() const { return format_cpu_list(threads_of(cores)); }
};

Setting file(std::string_view path, std::string value) {
  return {Setting::Kind::File, std::string(path), std::move(value)};
}

Finding virtualization(const Patient& patient) {
  const std::string name = hypervisor_of(patient.host, read_processor(patient.host));
  if (name.empty()) return {kVirtualization, Ok, "bare metal"};
  return {kVirtualization, Fault,
          fmt::format("a virtual machine (hypervisor: {}), whose host we cannot see or tune", name),
          "Interleaved runs cope, but take longer to decide. For small thresholds, use bare metal"};
}

Finding power(const Patient& patient) {
  for (const fs::path type : patient.host.find("sys/class/power_supply/*/type")) {
    const auto beside = [&](const char* name) {
      return patient.host.read(type.parent_path() / name);
    };
    // Skip the batteries of peripherals, such as a mouse.
    if (beside("type") != "Battery" || beside("scope") == "Device") continue;
    if (beside("status") == "Discharging") return {kPower, Fault, "on battery", "Plug it in"};
    return {kPower, Advice, "a laptop, which slows down as it warms up",
            "Keep it cool, and leave it alone while it measures"};
  }
  return {kPower, Ok, "no battery"};
}

Finding governor(const Patient& patient) {
  Finding finding{"governor", Unknown, "no frequency driver is loaded"};
  for (const Core& core : patient.cores) {
    const auto name = patient.host.read(governor_file(core.cpu));
    if (name && *name != "performance") {
      finding = {finding.check, Fault, fmt::format("'{}' changes the clock with the load", *name),
                 kTune, std::move(finding.tuning)};
      finding.tuning.push_back(file(governor_file(core.cpu), "performance"));
    } else if (name && finding.status == Unknown) {
      finding = {finding.check, Ok, *name};
    }
  }
  return finding;
}

Finding turbo(const Patient& patient) {
  const auto turbo = find_turbo(patient.host);
  if (!turbo) return {"turbo", Unknown, "the kernel has no switch for it"};
  if (!turbo->on) return {"turbo", Ok, "off"};
  return {"turbo",
          Fault,
          "on, so the clock follows the temperature and the other cores",
          kTune,
          {file(turbo->file, turbo->off)}};
}

Finding smt(const Patient& patient) {
  if (threads_of(patient.cores).size() == patient.cores.size()) {
    return {"smt", Ok, "one thread on each core"};
  }
  const auto isolated = parse_cpu_list(patient.text("sys/devices/system/cpu/isolated"));
  const auto idle = [&](int cpu) { return std::ranges::count(isolated, cpu) > 0; };
  if (patient.testbed.machine.shield || std::ranges::all_of(threads_of(patient.cores), idle)) {
    return {"smt", Ok, "on, and the cores' other threads are kept idle"};
  }
  Finding finding{"smt", Fault, "on, so other tasks can share a measured core unseen",
                  "Set `shield: true`, or switch SMT off in the firmware"};
  if (patient.text(kSmtControlFile) == "on") {
    finding.remedy = std::string(kTune) + ", or set `shield: true`";
    finding.tuning = {file(kSmtControlFile, "off")};
  }
  return finding;
}

Finding idle_states(const Patient& patient) {
  Finding finding{"c-states", Unknown, "no idle driver is loaded"};
  double slowest = 0;
  for (const Core& core : patient.cores) {
    const auto pattern = fmt::format("sys/devices/system/cpu/cpu{}/cpuidle/state*", core.cpu);
    for (const std::string& state : patient.host.find(pattern)) {
      finding.status = Ok;
      const double wake = parse_number(patient.text(state + "/latency")).value_or(0);
      if (wake <= kShallowWakeMicroseconds || patient.text(state + "/disable") == "1") continue;
      slowest = std::max(slowest, wake);
      finding.tuning.push_back(file(state + "/disable", "1"));
    }
  }
  if (finding.status == Ok) finding.detail = "only shallow sleep";
  if (finding.tuning.empty()) return finding;
  return {finding.check, Advice, fmt::format("an idle core takes up to {} µs to wake", slowest),
          kTune, finding.tuning};
}

Finding isolation(const Patient& patient) {
  if (std::ranges::all_of(patient.cores, &Core::isolated)) {
    return {"isolation", Ok, "CPUs " + patient.cpus() + " are isolated"};
  }
  if (patient.testbed.machine.shield) return {"isolation", Ok, "the cores are shielded for a job"};
  return {
      "isolation", Fault, "other tasks may run on the measured cores",
      fmt::format("Set `shield: true` and run as root, or boot with isolcpus={}", patient.cpus())};
}

Finding interrupts(const Patient& patient) {
  const std::vector<int> measured = threads_of(patient.cores);
  const auto is_measured = [&](int cpu) { return std::ranges::count(measured, cpu) > 0; };
  std::vector<int> rest = parse_cpu_list(patient.text("sys/devices/system/cpu/online"));
  std::erase_if(rest, is_measured);
  const std::vector<std::string> files = patient.host.find("proc/irq/*/smp_affinity_list");
  if (files.empty()) return {"irqs", Unknown, "the kernel does not list them"};
  std::size_t count = 0;
  std::vector<Setting> tuning;
  for (const std::string& path : files) {
    if (std::ranges::none_of(parse_cpu_list(patient.text(path)), is_measured)) continue;
    ++count;
    if (!rest.empty()) tuning.push_back(file(path, format_cpu_list(rest)));
  }
  if (count == 0) return {"irqs", Ok, "none goes to a measured core"};
  return {"irqs", Advice, count_of(count, "interrupt") + " may go to the measured cores",
          rest.empty() ? "Leave a core to the system"
                       : std::string(kTune) + " and stop irqbalance. Some devices keep theirs",
          tuning};
}

Finding huge_pages(const Patient& patient) {
  const std::string mode = chosen_word(patient.text(kHugePagesFile));
  if (mode != "always") return {"huge pages", Ok, mode.empty() ? "not in this kernel" : mode};
  return {"huge pages",
          Advice,
          "always: a run gets them or not, as memory happens to lie",
          kTune,
          {file(kHugePagesFile, "madvise")}};
}

Finding swap(const Patient& patient) {
  constexpr std::string_view kSwappiness = "proc/sys/vm/swappiness";
  const auto size = numbers_in(field_of(patient.text("proc/meminfo"), "SwapTotal"));
  if (size.empty()) return {"swap", Unknown, "the kernel does not say"};
  if (size[0] == 0) return {"swap", Ok, "none"};
  if (patient.text(kSwappiness) == "0") return {"swap", Ok, "only as a last resort"};
  return {"swap",
          Advice,
          "a benchmark's memory may be moved to disk",
          std::string(kTune) + ", or `swapoff -a`",
          {file(kSwappiness, "0")}};
}

// Load is never a fault. It may come from our own last build, and each run is checked for
// interference anyway.
Finding load(const Patient& patient) {
  const auto average = parse_number(split(patient.text("proc/loadavg"), ' ').front());
  if (!average) return {"load", Unknown, "the kernel does not say"};
  const std::string detail = fmt::format("{:.2f} over the last minute", *average);
  if (*average < kQuietLoad) return {"load", Ok, detail};
  return {"load", Advice, detail, "Stop what else runs here; `top` shows it"};
}

Finding quota(const Patient& patient) {
  // "max 100000" if no quota.
  const auto unified = numbers_in(patient.text("sys/fs/cgroup/cpu.max"));
  if (unified.size() < 2 &&
      numbers_in(patient.text("sys/fs/cgroup/cpu/cpu.cfs_quota_us")).empty()) {
    return {"cpu quota", Ok, "none"};
  }
  return {"cpu quota", Fault, "this container is paused whenever it has used its share",
          "Give it cores (--cpuset-cpus) in place of a quota (--cpus)"};
}

Finding variables(const Patient&) {
  std::vector<std::string> set;
  for (const char* name : {"DEBUG", "MKLDNN_VERBOSE", "ONEDNN_VERBOSE", "PYTORCH_JIT_LOG_LEVEL",
                           "CUDA_LAUNCH_BLOCKING"}) {
    if (std::getenv(name) != nullptr) set.emplace_back(name);
  }
  if (set.empty()) return {"environment", Ok, "no debugging variable is set"};
  return {"environment", Fault, "debugging is switched on by " + join(set, ", "), "Unset them"};
}

void examine_gpu(const Host& host, const Gpu& gpu, std::vector<Finding>& findings) {
  const auto add = [&](std::string_view check, Finding finding) {
    finding.check = fmt::format("gpu {} {}", gpu.index(), check);
    findings.push_back(std::move(finding));
  };
  const GpuState state = gpu.state();
  if (!state.brake.empty() || state.limit == ClockLimit::Temperature) {
    const std::string cause = state.brake.empty() ? "it is too hot" : state.brake;
    add("state", {"", Fault, "throttled: " + cause, "Look at its cooling and its power"});
  } else if (!state.processes.empty()) {
    add("state", {"", Advice, "in use", "Stop the processes that `nvidia-smi` lists"});
  } else {
    add("state", {"", Ok, fmt::format("{}, driver {}, idle", gpu.name(), gpu.driver())});
  }

  if (const auto on = gpu.persistent(); !on || *on) {
    add("persistence", {"", on ? Ok : Unknown, on ? "on" : "the driver does not say"});
  } else {
    add("persistence", {"",
                        Advice,
                        "off, so each run starts the driver afresh",
                        kTune,
                        {{Setting::Kind::GpuPersistence, gpu.uuid(), "on"}}});
  }

  // The driver does not report whether a clock is locked, so we know only of locks that we set.
  const auto clock = gpu.sustainable_clock();
  if (!clock) {
    add("clock", {"", Unknown, "the driver names no clock that it can sustain"});
  } else if (is_tuned(host, Setting::Kind::GpuClock, gpu.uuid())) {
    add("clock", {"", Ok, fmt::format("locked at {} MHz", *clock)});
  } else {
    add("clock", {"",
                  Advice,
                  "it follows the temperature, unless you have locked it",
                  kTune,
                  {{Setting::Kind::GpuClock, gpu.uuid(), std::to_string(*clock)}}});
  }
}

}  // namespace

std::vector<Finding> examine(const Testbed& testbed) {
  // A job may lease any of the testbed's cores. Check those that it gets on an idle machine.
  const Patient patient{testbed.host, testbed, testbed.cores.best()};
  std::vector<Finding> findings;
  for (const auto check : {virtualization, power, governor, turbo, idle_states, isolation,
                           interrupts, smt, huge_pages, swap, load, quota, variables}) {
    findings.push_back(check(patient));
  }
  for (const Gpu& gpu : testbed.gpus) examine_gpu(testbed.host, gpu, findings);
  return findings;
}

std::string kind_of_machine(const std::vector<Finding>& findings) {
  const auto is_ok = [&](const char* check) {
    return std::ranges::find(findings, check, &Finding::check)->status == Ok;
  };
  if (!is_ok(kVirtualization)) return "virtual machine";
  if (!is_ok(kPower)) return "laptop";
  return std::ranges::count(findings, Fault, &Finding::status) == 0 ? "tuned server"
                                                                    : "untuned server";
}

void refuse_if_unfit(const std::vector<Finding>& findings) {
  std::string faults;
  for (const Finding& one : findings) {
    if (one.status == Fault)
      faults += fmt::format("\n{}: {}. {}", one.check, one.detail, one.remedy);
  }
  if (!faults.empty()) throw give_up("{}:{}", kUnfitMachine, faults);
}

}  // namespace perfsheriff
