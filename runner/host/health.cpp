#include "runner/host/health.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/job_result.h"
#include "core/process/linux.h"
#include "runner/host/host.h"

namespace perfsheriff::runner {
namespace {

using enum Fitness;

constexpr const char* kTuneRemedy = "Run `perfsheriff doctor --tune` as root";
constexpr const char* kVirtualization = "virtualization";
constexpr const char* kPower = "power";
// The idle states C1 and C1E wake within this time. Deeper states also flush the caches.
constexpr double kShallowWakeMicroseconds = 10;
// A one-minute load average below this is the system's normal background activity.
constexpr double kIdleLoad = 0.5;

using Kind = HostSetting::Kind;

constexpr const char* kUnlocked = "unlocked";

fs::path saved_settings_file(const Host& host) { return host.root / "run/perfsheriff-tuning.json"; }

SavedSettings read_saved_settings(const Host& host) {
  const fs::path path = saved_settings_file(host);
  return fs::exists(path) ? decode<SavedSettings>(read_file(path), path.string()) : SavedSettings();
}

void write_saved_settings(const Host& host, const SavedSettings& saved) {
  try {
    write_file(saved_settings_file(host), encode(saved));
  } catch (const Error& error) {
    throw give_up("{}. Changing the machine's settings needs root", error.what());
  }
}

bool is_saved(const SavedSettings& saved, Kind kind, const std::string& target) {
  return std::ranges::any_of(saved.before, [&](const HostSetting& one) {
    return one.kind == kind && one.target == target;
  });
}

// What each check looks at: the host, and the cores that a job would use.
struct CheckInput {
  const Host& host;
  const Testbed& testbed;
  std::vector<Core> cores;

  std::string text(std::string_view path) const { return host.read(path).value_or(""); }
  std::string cpus() const { return format_cpu_list(hardware_threads(cores)); }
};

HostSetting file_setting(std::string_view path, std::string value) {
  return {HostSetting::Kind::File, std::string(path), std::move(value)};
}

HostFinding virtualization(const CheckInput& input) {
  const std::string name = detect_hypervisor(input.host, read_processor(input.host));
  if (name.empty()) return {kVirtualization, Ok, "bare metal"};
  return {kVirtualization, Fault,
          fmt::format("a virtual machine (hypervisor: {}), whose host we cannot see or tune", name),
          "Interleaved runs cope, but take longer to decide. For small thresholds, use bare metal"};
}

HostFinding power(const CheckInput& input) {
  for (const fs::path type : input.host.find("sys/class/power_supply/*/type")) {
    const auto beside = [&](const char* name) {
      return input.host.read(type.parent_path() / name);
    };
    // Skip the batteries of peripherals, such as a mouse.
    if (beside("type") != "Battery" || beside("scope") == "Device") continue;
    if (beside("status") == "Discharging") return {kPower, Fault, "on battery", "Plug it in"};
    return {kPower, Advice, "a laptop, which slows down as it warms up",
            "Keep it cool, and leave it alone while it measures"};
  }
  return {kPower, Ok, "no battery"};
}

HostFinding governor(const CheckInput& input) {
  HostFinding finding{"governor", Unknown, "no frequency driver is loaded"};
  for (const Core& core : input.cores) {
    const auto name = input.host.read(governor_file(core.cpu));
    if (name && *name != "performance") {
      finding = {finding.check, Fault, fmt::format("'{}' changes the clock with the load", *name),
                 kTuneRemedy, std::move(finding.tuning)};
      finding.tuning.push_back(file_setting(governor_file(core.cpu), "performance"));
    } else if (name && finding.status == Unknown) {
      finding = {finding.check, Ok, *name};
    }
  }
  return finding;
}

HostFinding turbo(const CheckInput& input) {
  const auto turbo = find_turbo(input.host);
  if (!turbo) return {"turbo", Unknown, "the kernel has no switch for it"};
  if (!turbo->on) return {"turbo", Ok, "off"};
  return {"turbo",
          Fault,
          "on, so the clock follows the temperature and the other cores",
          kTuneRemedy,
          {file_setting(turbo->file, turbo->off)}};
}

HostFinding smt(const CheckInput& input) {
  if (hardware_threads(input.cores).size() == input.cores.size()) {
    return {"smt", Ok, "one thread on each core"};
  }
  const auto isolated = parse_cpu_list(input.text("sys/devices/system/cpu/isolated"));
  const auto idle = [&](int cpu) { return std::ranges::count(isolated, cpu) > 0; };
  if (input.testbed.machine.shield || std::ranges::all_of(hardware_threads(input.cores), idle)) {
    return {"smt", Ok, "on, and the cores' other threads are kept idle"};
  }
  HostFinding finding{"smt", Fault, "on, so other tasks can share a measured core unseen",
                      "Set `shield: true`, or switch SMT off in the firmware"};
  if (input.text(kSmtControlFile) == "on") {
    finding.remedy = std::string(kTuneRemedy) + ", or set `shield: true`";
    finding.tuning = {file_setting(kSmtControlFile, "off")};
  }
  return finding;
}

HostFinding idle_states(const CheckInput& input) {
  HostFinding finding{"c-states", Unknown, "no idle driver is loaded"};
  double slowest = 0;
  for (const Core& core : input.cores) {
    const auto pattern = fmt::format("sys/devices/system/cpu/cpu{}/cpuidle/state*", core.cpu);
    for (const std::string& state : input.host.find(pattern)) {
      finding.status = Ok;
      const double wake = parse_number(input.text(state + "/latency")).value_or(0);
      if (wake <= kShallowWakeMicroseconds || input.text(state + "/disable") == "1") continue;
      slowest = std::max(slowest, wake);
      finding.tuning.push_back(file_setting(state + "/disable", "1"));
    }
  }
  if (finding.status == Ok) finding.detail = "only shallow sleep";
  if (finding.tuning.empty()) return finding;
  return {finding.check, Advice, fmt::format("an idle core takes up to {} µs to wake", slowest),
          kTuneRemedy, finding.tuning};
}

HostFinding isolation(const CheckInput& input) {
  if (std::ranges::all_of(input.cores, &Core::isolated)) {
    return {"isolation", Ok, "CPUs " + input.cpus() + " are isolated"};
  }
  if (input.testbed.machine.shield) return {"isolation", Ok, "the cores are shielded for a job"};
  return {
      "isolation", Fault, "other tasks may run on the measured cores",
      fmt::format("Set `shield: true` and run as root, or boot with isolcpus={}", input.cpus())};
}

HostFinding interrupts(const CheckInput& input) {
  const std::vector<int> measured = hardware_threads(input.cores);
  const auto is_measured = [&](int cpu) { return std::ranges::count(measured, cpu) > 0; };
  std::vector<int> rest = parse_cpu_list(input.text("sys/devices/system/cpu/online"));
  std::erase_if(rest, is_measured);
  const std::vector<std::string> files = input.host.find("proc/irq/*/smp_affinity_list");
  if (files.empty()) return {"irqs", Unknown, "the kernel does not list them"};
  std::size_t count = 0;
  std::vector<HostSetting> tuning;
  for (const std::string& path : files) {
    if (std::ranges::none_of(parse_cpu_list(input.text(path)), is_measured)) continue;
    ++count;
    if (!rest.empty()) tuning.push_back(file_setting(path, format_cpu_list(rest)));
  }
  if (count == 0) return {"irqs", Ok, "none goes to a measured core"};
  return {"irqs", Advice, pluralize(count, "interrupt") + " may go to the measured cores",
          rest.empty()
              ? "Leave a core to the system"
              : std::string(kTuneRemedy) + " and stop irqbalance. Some devices keep theirs",
          tuning};
}

HostFinding huge_pages(const CheckInput& input) {
  const std::string mode = selected_option(input.text(kHugePagesFile));
  if (mode != "always") return {"huge pages", Ok, mode.empty() ? "not in this kernel" : mode};
  return {"huge pages",
          Advice,
          "always: a run gets them or not, as memory happens to lie",
          kTuneRemedy,
          {file_setting(kHugePagesFile, "madvise")}};
}

HostFinding swap(const CheckInput& input) {
  constexpr std::string_view kSwappiness = "proc/sys/vm/swappiness";
  const auto size =
      process::parse_integers(process::find_proc_field(input.text("proc/meminfo"), "SwapTotal"));
  if (size.empty()) return {"swap", Unknown, "the kernel does not say"};
  if (size[0] == 0) return {"swap", Ok, "none"};
  if (input.text(kSwappiness) == "0") return {"swap", Ok, "only as a last resort"};
  return {"swap",
          Advice,
          "a benchmark's memory may be moved to disk",
          std::string(kTuneRemedy) + ", or `swapoff -a`",
          {file_setting(kSwappiness, "0")}};
}

// Load is never a fault. It may come from our own last build, and each run is checked for
// interference anyway.
HostFinding load(const CheckInput& input) {
  const auto average = parse_number(split(input.text("proc/loadavg"), ' ').front());
  if (!average) return {"load", Unknown, "the kernel does not say"};
  const std::string detail = fmt::format("{:.2f} over the last minute", *average);
  if (*average < kIdleLoad) return {"load", Ok, detail};
  return {"load", Advice, detail, "Stop what else runs here; `top` shows it"};
}

HostFinding quota(const CheckInput& input) {
  // "max 100000" if no quota.
  const auto unified = process::parse_integers(input.text("sys/fs/cgroup/cpu.max"));
  if (unified.size() < 2 &&
      process::parse_integers(input.text("sys/fs/cgroup/cpu/cpu.cfs_quota_us")).empty()) {
    return {"cpu quota", Ok, "none"};
  }
  return {"cpu quota", Fault, "this container is paused whenever it has used its share",
          "Give it cores (--cpuset-cpus) in place of a quota (--cpus)"};
}

HostFinding variables(const CheckInput&) {
  std::vector<std::string> set;
  for (const char* name : {"DEBUG", "MKLDNN_VERBOSE", "ONEDNN_VERBOSE", "PYTORCH_JIT_LOG_LEVEL",
                           "CUDA_LAUNCH_BLOCKING"}) {
    if (std::getenv(name) != nullptr) set.emplace_back(name);
  }
  if (set.empty()) return {"environment", Ok, "no debugging variable is set"};
  return {"environment", Fault, "debugging is switched on by " + join(set, ", "), "Unset them"};
}

void check_gpu(const Host& host, const Gpu& gpu, std::vector<HostFinding>& findings) {
  const auto add = [&](std::string_view check, HostFinding finding) {
    finding.check = fmt::format("gpu {} {}", gpu.index(), check);
    findings.push_back(std::move(finding));
  };
  const GpuState state = gpu.state();
  if (!state.hardware_slowdown.empty() || state.limit == ClockLimit::Temperature) {
    const std::string cause =
        state.hardware_slowdown.empty() ? "it is too hot" : state.hardware_slowdown;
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
                        kTuneRemedy,
                        {{HostSetting::Kind::GpuPersistence, gpu.uuid(), "on"}}});
  }

  // The driver does not report whether a clock is locked, so we know only of locks that we set.
  const auto clock = gpu.sustainable_clock();
  if (!clock) {
    add("clock", {"", Unknown, "the driver names no clock that it can sustain"});
  } else if (is_saved(read_saved_settings(host), Kind::GpuClock, gpu.uuid())) {
    add("clock", {"", Ok, fmt::format("locked at {} MHz", *clock)});
  } else {
    add("clock", {"",
                  Advice,
                  "it follows the temperature, unless you have locked it",
                  kTuneRemedy,
                  {{HostSetting::Kind::GpuClock, gpu.uuid(), std::to_string(*clock)}}});
  }
}

// The rest of this namespace changes settings, and restores them.

HostSetting with_current_value(const Host& host, HostSetting setting) {
  switch (setting.kind) {
    case Kind::File:
      setting.value = selected_option(host.read(setting.target).value_or(""));
      break;
    case Kind::GpuPersistence:
      setting.value = "off";
      break;
    case Kind::GpuClock:
      setting.value = kUnlocked;
      break;
  }
  return setting;
}

void set_gpu(const std::vector<Gpu>& gpus, const HostSetting& setting) {
  const auto gpu = std::ranges::find(gpus, setting.target, &Gpu::uuid);
  if (gpu == gpus.end()) throw give_up("the driver no longer lists that GPU");
  if (setting.kind == Kind::GpuPersistence) return gpu->set_persistent(setting.value == "on");
  const auto megahertz = process::parse_integers(setting.value);
  gpu->lock_clock(megahertz.empty() ? std::nullopt
                                    : std::optional(static_cast<unsigned>(megahertz[0])));
}

TuningStep apply(const Host& host, const std::vector<Gpu>& gpus, const HostSetting& setting) {
  const auto& [kind, target, value] = setting;
  TuningStep step{kind == Kind::File ? fmt::format("/{} = {}", target, value)
                                     : fmt::format("{} of {} = {}", name_of(kind), target, value)};
  try {
    if (kind != Kind::File) {
      set_gpu(gpus, setting);
    } else if (!process::write_kernel_file(host.root / target, value)) {
      throw system_failure("write it");
    }
  } catch (const Error& error) {
    step.failure = error.what();
  }
  return step;
}

}  // namespace

std::vector<HostFinding> check_host(const Testbed& testbed) {
  // A job may lease any of the testbed's cores. Check those that it gets on an idle machine.
  const CheckInput input{testbed.host, testbed, testbed.cores.best()};
  std::vector<HostFinding> findings;
  for (const auto check : {virtualization, power, governor, turbo, idle_states, isolation,
                           interrupts, smt, huge_pages, swap, load, quota, variables}) {
    findings.push_back(check(input));
  }
  for (const Gpu& gpu : testbed.gpus) check_gpu(testbed.host, gpu, findings);
  return findings;
}

std::string classify_machine(const std::vector<HostFinding>& findings) {
  const auto is_ok = [&](const char* check) {
    return std::ranges::find(findings, check, &HostFinding::check)->status == Ok;
  };
  if (!is_ok(kVirtualization)) return "virtual machine";
  if (!is_ok(kPower)) return "laptop";
  return std::ranges::count(findings, Fault, &HostFinding::status) == 0 ? "tuned server"
                                                                        : "untuned server";
}

void throw_if_unfit(const std::vector<HostFinding>& findings) {
  std::string faults;
  for (const HostFinding& one : findings) {
    if (one.status == Fault)
      faults += fmt::format("\n{}: {}. {}", one.check, one.detail, one.remedy);
  }
  if (faults.empty()) return;
  throw Error(Error::Kind::UnfitMachine,
              "the testbed is `strict`, and this machine is unfit:" + faults);
}

std::vector<TuningStep> tune_host(const Host& host, const std::vector<Gpu>& gpus,
                                  const std::vector<HostFinding>& findings) {
  SavedSettings saved = read_saved_settings(host);
  std::vector<TuningStep> steps;
  for (const HostFinding& finding : findings) {
    for (const HostSetting& setting : finding.tuning) {
      // When tuning a second time, keep the value from before the first.
      const bool is_new = !is_saved(saved, setting.kind, setting.target);
      if (is_new) saved.before.push_back(with_current_value(host, setting));
      write_saved_settings(host, saved);
      steps.push_back(apply(host, gpus, setting));
      if (is_new && !steps.back().failure.empty()) {
        saved.before.pop_back();
        write_saved_settings(host, saved);
      }
    }
  }
  return steps;
}

// Restores in reverse order, so that CPUs are online again before interrupts are routed to them.
std::vector<TuningStep> restore_host(const Host& host, const std::vector<Gpu>& gpus) {
  const SavedSettings saved = read_saved_settings(host);
  if (saved.before.empty()) return {};
  write_saved_settings(host, saved);
  std::vector<TuningStep> steps;
  SavedSettings remaining;
  for (auto setting = saved.before.rbegin(); setting != saved.before.rend(); ++setting) {
    steps.push_back(apply(host, gpus, *setting));
    if (!steps.back().failure.empty()) remaining.before.insert(remaining.before.begin(), *setting);
  }
  write_saved_settings(host, remaining);
  return steps;
}

}  // namespace perfsheriff::runner
