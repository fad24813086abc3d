#include "runner/doctor.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/process/sandbox.h"
#include "runner/host/fingerprint.h"

namespace perfsheriff::runner {
namespace {

using Action = DoctorRequest::Action;

constexpr Duration kNoiseSpan = 1s;
constexpr std::size_t kMinSamples = 10;

// Times a few milliseconds of arithmetic and cache loads, which form one dependency chain.
Duration time_fixed_work(const std::vector<std::uint64_t>& table) {
  constexpr int kSteps = 2'000'000;
  const Stopwatch stopwatch;
  std::uint64_t state = 1;
  for (int step = 0; step < kSteps; ++step) {
    state = state * 6364136223846793005U + table[(state >> 40) & (table.size() - 1)];
  }
  asm volatile("" : : "r"(state) : "memory");
  return stopwatch.elapsed();
}

// Takes no lock and creates no shield, because `doctor` must work while a job is running, and must
// not change the machine.
MeasuredNoise measure_noise(int cpu) {
  const std::vector<int> before = process::affinity();
  process::set_affinity({cpu});
  const std::vector<std::uint64_t> table(std::size_t{1} << 15, 1442695040888963407U);
  time_fixed_work(table);
  std::vector<double> times;
  for (const Stopwatch span; span.elapsed() < kNoiseSpan || times.size() < kMinSamples;) {
    times.push_back(time_fixed_work(table).count());
  }
  process::set_affinity(before);

  const double median_time = median_of(times);
  const double slowest = std::ranges::max(times);
  for (double& time : times) time = std::abs(time / median_time - 1);
  return {static_cast<int>(times.size()), 100 * median_of(times),
          100 * (slowest / median_time - 1)};
}

HostFinding check_sandbox(const Machine& machine) {
  if (!machine.sandbox) {
    return {"sandbox", Fitness::Advice, "off, so measured code can do all that its account can",
            "Remove the testbed's `sandbox: false`"};
  }
  const sandbox::Support support = sandbox::detect(false);
  const std::string detail = sandbox::describe(support);
  if (support.mechanism == sandbox::Mechanism::None) {
    return {"sandbox", Fitness::Advice,
            detail + ". perfsheriff refuses to measure here if it holds a secret",
            sandbox::remedies()};
  }
  if (support.mechanism == sandbox::Mechanism::Mounts) return {"sandbox", Fitness::Ok, detail};
  return {"sandbox", Fitness::Advice, detail,
          "Allow user namespaces: they protect more, and add nothing to the time of each `open`"};
}

std::string describe_changes(const DoctorReport& report, Action action) {
  if (action == Action::Check) return {};
  if (report.changes.empty()) {
    return action == Action::Tune ? "Nothing here can be tuned.\n\n" : "Nothing was tuned.\n\n";
  }
  std::string text;
  for (const auto& [change, failure] : report.changes) {
    text += failure.empty() ? fmt::format("Set {}\n", change)
                            : fmt::format("Not set: {} ({})\n", change, failure);
  }
  if (action == Action::Tune) text += "`perfsheriff doctor --restore` or a reboot undoes this.\n";
  return text + "\n";
}

}  // namespace

DoctorReport run_doctor(const DoctorRequest& request) {
  const Host host;
  const GpuInventory inventory = find_gpus();
  // Ignore the testbed's `user`, so that an account which cannot switch to it may run the checks.
  Machine machine = request.machine;
  machine.user.clear();

  DoctorReport report;
  if (request.action == Action::Restore) report.changes = restore_host(host, inventory.gpus);
  if (request.action == Action::Tune) {
    report.changes = tune_host(host, inventory.gpus, check_host(Testbed(host, machine, inventory)));
  }
  const Testbed testbed(host, machine, inventory);
  report.checks = check_host(testbed);
  if (testbed.gpus.empty() && !inventory.unavailable_reason.empty()) {
    report.checks.push_back({"gpu", Fitness::Ok, "none: " + inventory.unavailable_reason});
  }
  report.machine = classify_machine(report.checks);
  report.fit = std::ranges::count(report.checks, Fitness::Fault, &HostFinding::status) == 0;
  report.checks.push_back(check_sandbox(machine));
  report.checks.insert(report.checks.end(), request.findings.begin(), request.findings.end());
  report.fingerprint = read_fingerprint(testbed, std::nullopt);
  const std::vector<int> cpus = measured_cpus(testbed.cores.best());
  report.cpus = format_cpu_list(cpus);
  report.noise = measure_noise(cpus.at(0));
  return report;
}

std::string describe(const DoctorReport& report, Action action) {
  std::string text = describe_changes(report, action);
  const auto cpu = report.fingerprint.find("cpu");
  text += fmt::format("Machine: {}{}\nMeasures on: CPU {}\n\n", report.machine,
                      cpu == report.fingerprint.end() ? "" : ", " + cpu->second, report.cpus);
  std::size_t width = 0;
  for (const HostFinding& one : report.checks) width = std::max(width, one.check.size());
  for (const HostFinding& one : report.checks) {
    text += fmt::format("  {:<7}  {:<{}}  {}\n", name_of(one.status), one.check, width, one.detail);
    if (!one.remedy.empty())
      text += fmt::format("  {:<7}  {:<{}}  {}.\n", "", "", width, one.remedy);
  }
  const auto faults = std::ranges::count(report.checks, Fitness::Fault, &HostFinding::status);
  text += report.fit
              ? "\nNo faults: a `strict` testbed will measure here.\n"
              : fmt::format("\n{}: perfsheriff measures here unless the testbed is `strict`.\n",
                            pluralize(static_cast<std::size_t>(faults), "fault"));
  const auto& [samples, typical, worst] = report.noise;
  return text + fmt::format(
                    "Noise: {:.2f}% typically and {:.1f}% at worst, over {} timings of the "
                    "same work.\n",
                    typical, worst, samples);
}

}  // namespace perfsheriff::runner
