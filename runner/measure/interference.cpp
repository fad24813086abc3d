#include "runner/measure/interference.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <unistd.h>

#include "core/process/linux.h"

namespace perfsheriff::runner {
namespace {

// A few scheduler time slices. A shorter run is mostly process startup, and often only prints a
// figure.
constexpr Duration kMinCpuTimeToCheck = 20ms;
// More than the kernel's own work costs on an idle machine, and less than the default threshold.
constexpr double kToleratedShare = 0.03;
// A healthy card's clock varies by about 15% either way while it is at its cap.
constexpr double kMinShareOfUsualClock = 0.8;

// The median. Of two middle values it takes the lower, since a cold card's first run is faster than
// the card can sustain.
double usual_clock(std::vector<double> clocks) {
  std::ranges::sort(clocks);
  return clocks[(clocks.size() - 1) / 2];
}

Duration tick() { return Duration(1.0 / static_cast<double>(::sysconf(_SC_CLK_TCK))); }

}  // namespace

CoreCounters read_core_counters(const Host& host, const std::vector<int>& cpus) {
  enum Column { User, Nice, System, Steal = 7 };
  CoreCounters counters;
  const std::string table = host.read("proc/stat").value_or("");
  for (const int cpu : cpus) {
    const auto throttles = process::parse_integers(
        host.read(fmt::format("sys/devices/system/cpu/cpu{}/thermal_throttle/core_throttle_count",
                              cpu))
            .value_or(""));
    if (!throttles.empty()) counters.throttles += throttles[0];

    const std::size_t row = table.find(fmt::format("\ncpu{} ", cpu));
    if (row == std::string::npos) continue;
    const auto ticks = process::parse_integers(table.substr(row, table.find('\n', row + 1) - row));
    if (ticks.size() <= Steal) continue;
    counters.busy += tick() * (ticks[User] + ticks[Nice] + ticks[System]);
    counters.stolen += tick() * ticks[Steal];
  }
  return counters;
}

std::optional<Disturbance> detect_cpu_interference(const CoreCounters& before,
                                                   const CoreCounters& after,
                                                   const process::SupervisedResult& ending,
                                                   std::size_t cores) {
  const process::LaunchReport& report = ending.report;
  if (report.cpu < kMinCpuTimeToCheck) return std::nullopt;
  if (after.throttles > before.throttles)
    return Disturbance{"the CPU overheated and slowed down", 1};

  // Each core's counters are rounded independently, so the error grows as √cores.
  const Duration rounding = tick() * std::sqrt(static_cast<double>(cores));
  const Duration others = after.busy - before.busy - report.cpu - 2 * rounding;
  const Duration our_other_threads = std::max<Duration>(report.cpu - report.first_thread.ran, 0s);
  const Duration waited =
      std::max(report.first_thread.waited - our_other_threads, std::min(ending.waited, others));
  const Duration stolen = (after.stolen - before.stolen - rounding) / cores;

  const double share = std::max(waited, stolen) / report.elapsed;
  if (share <= kToleratedShare) return std::nullopt;
  return Disturbance{fmt::format("{} took its cores for {:.0f}% of the run",
                                 waited > stolen ? "other processes" : "the hypervisor",
                                 100 * std::min(share, 1.0)),
                     share};
}

std::string GpuClock::text() const {
  return fmt::format("{:.0f} MHz{}", mean_mhz,
                     limit == ClockLimit::Power         ? " (power cap)"
                     : limit == ClockLimit::Temperature ? " (temperature cap)"
                                                        : "");
}

GpuMonitor::GpuMonitor(std::vector<Gpu> gpus) : gpus_(std::move(gpus)) {
  observe({});
  memory_before_ = peak_memory_;
  clocks_.clear();
}

void GpuMonitor::observe(const std::vector<int>& ours) {
  ours_.insert(ours.begin(), ours.end());
  std::uint64_t memory = 0;
  for (const Gpu& gpu : gpus_) {
    const GpuState state = gpu.state();
    memory += state.memory;
    if (state.utilization_pct && !ours.empty()) {
      utilization_sum_ += *state.utilization_pct;
      ++utilization_count_;
    }
    // Use the reading after the run's end only if the run was too short to have another.
    if (state.clock_mhz && (!ours.empty() || !clocks_.contains(gpu.index()))) {
      ClockSamples& samples = clocks_[gpu.index()];
      samples.sum_mhz += *state.clock_mhz;
      ++samples.count;
      samples.limit = std::max(samples.limit, state.limit);
    }
    // In a container, the driver reports our processes under other PIDs. Another user of the GPU
    // then shows only in the number of processes.
    const auto known = [&](int pid) { return ours_.contains(pid); };
    const bool shared =
        !std::ranges::all_of(state.processes, known) &&
        (std::ranges::any_of(state.processes, known) || state.processes.size() > ours.size());
    if (!state.hardware_slowdown.empty()) {
      disturbance_ = {fmt::format("GPU {} was throttled: {}", gpu.index(), state.hardware_slowdown),
                      1, true};
    } else if (shared && !disturbance_) {
      disturbance_ = {fmt::format("another process used GPU {}", gpu.index()), 1};
    }
  }
  peak_memory_ = std::max(peak_memory_, memory);
}

std::optional<double> GpuMonitor::mean_utilization_pct() const {
  if (utilization_count_ == 0) return std::nullopt;
  return utilization_sum_ / utilization_count_;
}

std::vector<GpuClock> GpuMonitor::clocks() const {
  std::vector<GpuClock> clocks;
  clocks.reserve(clocks_.size());
  for (const auto& [gpu, samples] : clocks_) {
    clocks.push_back({gpu, samples.sum_mhz / samples.count, samples.limit});
  }
  return clocks;
}

std::optional<Disturbance> ClockHistory::check_and_record(std::size_t workload, std::size_t build,
                                                          std::span<const GpuClock> clocks) {
  std::optional<Disturbance> worst;
  for (const GpuClock& clock : clocks) {
    std::vector<double>& own = by_build_[{clock.gpu, workload, build}];
    std::vector<double>& all = by_workload_[{clock.gpu, workload}];
    const double usual = all.empty() ? 0 : usual_clock(own.empty() ? all : own);
    own.push_back(clock.mean_mhz);
    all.push_back(clock.mean_mhz);
    if (clock.limit == ClockLimit::None || clock.mean_mhz >= kMinShareOfUsualClock * usual) {
      continue;
    }
    const double share = 1 - clock.mean_mhz / usual;
    if (worst && worst->share >= share) continue;
    worst = {fmt::format("GPU {} was throttled to {}, from {:.0f} MHz in the job's other runs",
                         clock.gpu, clock.text(), usual),
             share};
  }
  return worst;
}

}  // namespace perfsheriff::runner
