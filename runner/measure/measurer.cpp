#include "runner/measure/measurer.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <span>

#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/process/linux.h"
#include "core/process/process.h"
#include "core/process/supervise.h"
#include "runner/measure/output.h"
#include "runner/workspace/build_directory.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff::runner {
namespace {

using Cause = process::SupervisedResult::Cause;

constexpr std::string_view kWall = "wall";
constexpr int kMaxRepeats = 3;
// On a machine that is never quiet, repeats only multiply the cost. So they stop after this many
// runs in a row stay disturbed, and resume after the next undisturbed run.
constexpr int kMaxDisturbedRunsInARow = 3;
constexpr Duration kCanaryTimeout = 1s;
constexpr Duration kCanaryTimeoutWithGpu = 10s;  // CUDA takes seconds to start.

CommandLogs run_logs(const JobDirectory& directory, const RunId& id) {
  return {directory, fmt::format("round-{}-workload-{}-build-{}", id.round, id.workload, id.build)};
}

std::vector<std::size_t> shuffled(std::size_t count, std::mt19937_64& random) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

bool lacks_wanted_benchmark(const Run& run, const Workload& workload) {
  std::set<std::string_view> reported;
  for (const Measurement& measurement : run.results.measurements) {
    reported.insert({measurement.name, measurement.identity});
  }
  return std::ranges::any_of(workload.tests,
                             [&](const WantedTest& test) { return !reported.contains(test.name); });
}

Results wall_time_results(const Run& run, const Workload& workload) {
  Measurement time{.name = workload.suite, .status = run.status, .reason = run.reason};
  if (run.status == Status::Ok) time.samples = {*(time.value = run.duration.count())};
  return {.format = std::string(kWall), .measurements = {std::move(time)}};
}

// A failed run counts if it has values, since a suite of several programs may always fail in one.
bool has_results(const Run& run) {
  const auto has_value = [](const Measurement& one) { return one.value.has_value(); };
  return run.status == Status::Ok ||
         (run.status == Status::Failed && std::ranges::any_of(run.results.measurements, has_value));
}

void discard_results(Run& run) {
  run.disturbance = "no valid measurement: " + run.disturbance;
  run.reason = run.status == Status::Ok ? run.disturbance : run.reason + "\n" + run.disturbance;
  for (Measurement& measurement : run.results.measurements) {
    measurement.status = Status::Skipped;
    measurement.reason = run.disturbance;
    measurement.value.reset();
    measurement.samples.clear();
  }
}

// Throws if the workload requests a figure that this machine, or one of its GPUs, cannot count.
void require_counters(const Workload& workload, std::span<const Gpu> gpus) {
  const auto refusal = [&](Usage usage, std::string_view obstacle) {
    return give_up("suite {} measures {}, but {}, or remove it from `measure`", workload.suite,
                   name_of(usage), obstacle);
  };
  if (requests(workload, Usage::Instructions)) {
    const std::string obstacle = process::EventCounter(process::instructions_event()).obstacle();
    if (!obstacle.empty()) throw refusal(Usage::Instructions, obstacle);
  }
  for (const Gpu& gpu : gpus) {
    if (!requests(workload, Usage::GpuEnergy) || gpu.energy()) continue;
    throw refusal(Usage::GpuEnergy,
                  fmt::format("GPU {} has no energy counter. Use one that has", gpu.index()));
  }
}

// The joules that these GPUs have used so far. Unset if there is none, or one does not say.
std::optional<double> total_energy(std::span<const Gpu> gpus) {
  std::optional<double> total;
  for (const Gpu& gpu : gpus) {
    const std::optional<double> energy = gpu.energy();
    if (!energy) return std::nullopt;
    total = total.value_or(0) + *energy;
  }
  return total;
}

// The total size of the files that match the workload's `binaries`, in the checkout or the prefix.
// Unset, with a warning, if none does.
std::optional<std::uint64_t> size_of_binaries(const BuildDirectory& build,
                                              const Workload& workload) {
  std::vector<std::string> globs;
  for (const std::string& glob : workload.binaries) {
    const std::string normal = fs::path(glob).lexically_normal();
    globs.insert(globs.end(), {normal, "../prefix/" + normal});
  }
  std::optional<std::uint64_t> total;
  for (const fs::path& path : regular_files(build)) {
    const std::string file = path.lexically_relative(build.source());
    if (std::ranges::none_of(globs, [&](auto& glob) { return glob_match(glob, file); })) continue;
    std::error_code gone;
    const std::uint64_t size = fs::file_size(path, gone);
    if (!gone) total = total.value_or(0) + size;
  }
  if (!total) log::warning("no file matches the `binaries` of suite {}", workload.suite);
  return total;
}

}  // namespace

std::vector<RunId> shuffled_rounds(const Job& job) {
  std::mt19937_64 random(job.seed);
  std::vector<RunId> runs;
  for (int round = 0; round < job.rounds; ++round) {
    for (const std::size_t workload : shuffled(job.workloads.size(), random)) {
      for (const std::size_t build : shuffled(job.builds.size(), random)) {
        runs.push_back({round, workload, build});
      }
    }
  }
  return runs;
}

Measurer::Measurer(const Job& job, JobDirectory directory, const Testbed& testbed,
                   const Lease& lease, const Builder& builder,
                   const CommandEnvironment& command_env)
    : job_(job),
      directory_(std::move(directory)),
      testbed_(testbed),
      lease_(lease),
      builder_(builder),
      command_env_(command_env) {}

Run Measurer::take(const RunId& id) {
  return job_.profile ? take_profile(id) : take_measurement(id);
}

// A profiler disturbs its own run, so disturbed runs are not repeated. The other rounds outweigh a
// short burst of interference.
Run Measurer::take_profile(const RunId& id) {
  Run run{.build = id.build, .workload = id.workload, .round = id.round, .status = Status::Skipped};
  // A command that failed or timed out would do so in every round, and would delay the issue.
  if (unprofilable_.contains(id.workload)) {
    run.started = 0;
    return run;
  }
  Workload workload = job_.workloads.at(id.workload);
  try {
    if (writes_trace(workload)) workload.command = workload.profile;
    run = (writes_trace(workload) ? execute(id, workload)
                                  : execute_with_filter_fallback(id, workload))
              .run;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    run.profile.failure = error.what();
  }
  run.started = run_logs(directory_, id).count();
  if (!run.profile.failure.empty()) unprofilable_.insert(id.workload);
  return run;
}

Run Measurer::take_measurement(const RunId& id) {
  Workload workload = job_.workloads.at(id.workload);
  require_counters(workload, lease_.gpus(testbed_.gpu_count_for(workload)));
  const BuildDirectory& build_dir = builder_.directory_for(job_.builds.at(id.build));
  const int earlier_runs = run_count(build_dir, workload);
  Execution best = execute_with_filter_fallback(id, workload);
  const int repeats =
      disturbed_runs_in_a_row_ < kMaxDisturbedRunsInARow && !job_.never_repeats ? kMaxRepeats : 0;
  for (int repeat = 0; repeat < repeats && best.disturbance && has_results(best.run); ++repeat) {
    log::info("repeating a run of {}: {}", workload.suite, best.disturbance->cause);
    // Keep the least disturbed execution. Choosing by the results would bias them.
    Execution again = execute(id, workload);
    if (!again.disturbance ||
        std::pair(again.disturbance->invalidates_results, again.disturbance->share) <
            std::pair(best.disturbance->invalidates_results, best.disturbance->share)) {
      best = std::move(again);
    }
  }
  disturbed_runs_in_a_row_ = best.disturbance ? disturbed_runs_in_a_row_ + 1 : 0;
  if (best.disturbance) {
    best.run.disturbance = best.disturbance->cause;
    if (best.disturbance->invalidates_results && has_results(best.run)) discard_results(best.run);
  }
  if (requests(workload, Usage::BinarySize)) {
    const auto [size, is_new] = binary_sizes_.try_emplace({id.workload, id.build});
    if (is_new) size->second = size_of_binaries(build_dir, workload);
    best.run.binary_size = size->second;
  }
  best.run.earlier_runs = earlier_runs;
  best.run.started = run_logs(directory_, id).count();
  return std::move(best.run);
}

// Executes the workload. If a wanted benchmark is missing from the results, removes the workload's
// filter and executes it again.
Measurer::Execution Measurer::execute_with_filter_fallback(const RunId& id, Workload& workload) {
  if (unfilterable_.contains({id.workload, id.build})) workload.tests.clear();
  Execution first = execute(id, workload);
  if (workload.format == kWall || first.run.status == Status::Timeout ||
      !lacks_wanted_benchmark(first.run, workload)) {
    return first;
  }
  log::info("repeating a run of {} unfiltered, as it lacks a wanted benchmark", workload.suite);
  // If the command failed, the filter may not be the cause, so it is tried again in the next round.
  if (first.run.status == Status::Ok) unfilterable_.insert({id.workload, id.build});
  workload.tests.clear();
  return execute(id, workload);
}

process::LaunchOptions Measurer::launch_for(const RunId& id, const Workload& workload) const {
  const Build& build = job_.builds.at(id.build);
  const std::vector<Core> cores = lease_.cores(testbed_.cores.count_for(workload));
  process::LaunchOptions launch = command_env_.prepare(
      workload.command, build, builder_.directory_for(build), workload, cores.size());
  launch.confinement = lease_.confinement(cores);

  std::vector<std::string> uuids;
  for (const Gpu& gpu : lease_.gpus(testbed_.gpu_count_for(workload))) uuids.push_back(gpu.uuid());
  if (!uuids.empty()) launch.environment.erase("CUDA_VISIBLE_DEVICES");
  if (!testbed_.gpus.empty()) launch.environment.emplace("CUDA_VISIBLE_DEVICES", join(uuids, ","));
  // The kernel's scheduler does not spread threads over isolated cores, so OpenMP must pin them.
  if (cores.size() > 1 && std::ranges::any_of(cores, &Core::isolated)) {
    launch.environment.emplace("GOMP_CPU_AFFINITY", format_cpu_list(measured_cpus(cores)));
  }
  if (job_.profile) {
    return profiler_.wrap(std::move(launch), workload, builder_.directory_for(build));
  }
  if (job_.counts_instructions || requests(workload, Usage::Instructions)) {
    launch.counted_event = process::instructions_event();
  }
  return launch;
}

Measurer::Execution Measurer::execute(const RunId& id, const Workload& workload) {
  const process::LaunchOptions launch = launch_for(id, workload);
  const std::vector<int>& cpus = launch.confinement.cpus;
  const bool traced = job_.profile && writes_trace(workload);
  const bool wall = workload.format == kWall;
  const std::vector<Gpu> leased_gpus = lease_.gpus(testbed_.gpu_count_for(workload));
  GpuMonitor gpus(leased_gpus);
  const auto energy_so_far = [&] {
    return requests(workload, Usage::GpuEnergy) ? total_energy(leased_gpus) : std::nullopt;
  };
  const process::SupervisorOptions supervision{
      .timeout = workload.timeout,
      .memory_limit = workload.memory,
      .output_limit = wall || traced ? std::nullopt : std::optional(kOutputLimit),
      .log = run_logs(directory_, id).next(),
      .observe = [&](const std::vector<int>& pids) { gpus.observe(pids); }};
  const std::optional<process::LaunchOptions> direct =
      wall && !job_.profile ? without_shell(launch) : std::nullopt;

  const BuildDirectory& build_dir = builder_.directory_for(job_.builds.at(id.build));
  count_run(build_dir, workload);
  std::optional<ReadTracker> reads;
  if (job_.hashes_reads) reads.emplace(build_dir);

  const std::optional<double> energy_before = energy_so_far();
  const CoreCounters before = read_core_counters(testbed_.host, cpus);
  process::SupervisedResult ending = process::supervise(direct.value_or(launch), supervision);
  // Fall back to bash, which can run a script without a #! line, and otherwise explains the error.
  if (direct && ending.cause == Cause::NotStarted) ending = process::supervise(launch, supervision);
  if (!ending.failure.empty()) throw_if_deleted(build_dir);
  if (ending.cause == Cause::NotStarted) throw give_up("bash {}", ending.failure);
  const CoreCounters after = read_core_counters(testbed_.host, cpus);
  const std::optional<double> energy_after = energy_so_far();
  gpus.observe({});

  Execution execution{.run = {.build = id.build,
                              .workload = id.workload,
                              .round = id.round,
                              .log = supervision.log,
                              .duration = ending.report.elapsed,
                              .peak_memory = ending.report.peak_memory,
                              .peak_gpu_memory = gpus.peak_memory(),
                              .cpu_time = ending.report.cpu,
                              .instructions = ending.report.events,
                              .files_read = reads ? reads->hash() : ""},
                      .disturbance = gpus.disturbance()};
  if (energy_before && energy_after) execution.run.gpu_energy = *energy_after - *energy_before;
  const std::vector<GpuClock> clocks = gpus.clocks();
  // Only a complete run that had its GPUs to itself shows their usual clock.
  if (!execution.disturbance && ending.failure.empty()) {
    execution.disturbance = clock_history_.check_and_record(id.workload, id.build, clocks);
  }
  if (!execution.disturbance)
    execution.disturbance = detect_cpu_interference(before, after, ending, cpus.size());
  if (!ending.failure.empty()) {
    execution.run.status = ending.cause == Cause::TimeLimit ? Status::Timeout : Status::Failed;
    execution.run.reason = "the command " + ending.failure;
  }
  if (job_.profile) {
    execution.run.profile =
        ending.failure.empty()
            ? profiler_.read(launch, workload, build_dir, CommandLogs(directory_, "report"))
            : Profile{.failure = execution.run.reason};
    if (!execution.run.profile.failure.empty() &&
        profiler_.stop_recording_stacks(workload, build_dir)) {
      return execute(id, workload);
    }
  }
  if (!traced) collect_results(std::move(ending), workload, execution.run);
  if (const auto busy = gpus.mean_utilization_pct()) {
    execution.run.results.environment["gpu_utilization"] = fmt::format("{:.0f}%", *busy);
  }
  for (const GpuClock& clock : clocks) {
    std::string& text = execution.run.results.environment["gpu_clock"];
    text = &clock == clocks.data() ? clock.text() : text + ", " + clock.text();
  }
  return execution;
}

void Measurer::collect_results(process::SupervisedResult ending, const Workload& workload,
                               Run& run) const {
  if (workload.format == kWall) {
    run.results = wall_time_results(run, workload);
    return;
  }
  try {
    run.results = read_output(command_env_, std::move(ending.out), run.log, workload.format,
                              ending.failure.empty() ? Completeness::Whole : Completeness::Partial);
    normalize_paths(run.results, command_env_, builder_.directory_for(job_.builds.at(run.build)));
  } catch (const Error& error) {
    run.status = Status::Failed;
    run.reason = error.what();
    if (glob_match("standard output*there are no results*", run.reason)) {
      run.reason += ". To time the command itself, set the suite's `format: wall`";
    }
  }
  check_commit(run.results, job_, job_.builds.at(run.build).revision, workload);
}

void sample_canaries(const Lease& lease, const fs::path& log, std::vector<Measurement>& canaries) {
  const fs::path program = program_directory() / "perfsheriff-kernels";
  if (!fs::exists(program)) return;
  const std::vector<Gpu> gpus = lease.gpus(1);
  process::LaunchOptions launch{
      .arguments = {program, "--benchmark_filter=canary", "--benchmark_format=json"},
      .directory = "/",
      .environment = inherited_variables(process::current_environment()),
      .confinement = lease.confinement(lease.cores(1))};
  launch.confinement.account.reset();
  launch.environment.erase("OMP_NUM_THREADS");
  launch.environment["CUDA_VISIBLE_DEVICES"] = gpus.empty() ? "" : gpus[0].uuid();
  process::SupervisedResult ending =
      process::supervise(launch, {.timeout = gpus.empty() ? kCanaryTimeout : kCanaryTimeoutWithGpu,
                                  .output_limit = kOutputLimit,
                                  .log = log});
  if (!ending.failure.empty()) log::warning("the canaries' program {}", ending.failure);

  for (const Measurement& taken :
       formats::read_partial_results(std::move(ending.out)).measurements) {
    if (!taken.value || taken.metric != "time") continue;
    auto canary = std::ranges::find(canaries, taken.name, &Measurement::name);
    if (canary == canaries.end()) canary = canaries.insert(canary, {.name = taken.name});
    std::vector<double>& samples = canary->samples;
    samples.push_back(*taken.value);
    canary->value =
        std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
  }
}

}  // namespace perfsheriff::runner
