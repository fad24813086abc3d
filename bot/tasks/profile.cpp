// The profile task: interleaved rounds of two builds under a profiler, for a few cells, until
// something stands out. A first round alone shows whether profiling works, and what it costs.

#include "bot/tasks/profile.h"

#include <array>

#include "bot/analysis/profiles.h"
#include "bot/tasks/benches.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostCells = 3;
constexpr std::array kRounds{1, 8, 16};

bool is_cell_of(const Workload& workload, const std::string& suite, const Cell& cell) {
  return workload.suite == suite && workload.cell == cell;
}

// Those with a `profile`, the clearest target's first. Under perf each runs that one benchmark
// alone, as far as its filter allows: samples do not say which benchmark they belong to.
std::vector<Bench> benches_to_profile(const Task& task, const Focus& focus) {
  std::vector<Bench> all = narrow_to(task.benches, focus.targets);
  std::erase_if(all, [](const Bench& bench) { return bench.workload.profile.empty(); });
  std::vector<Bench> chosen = focus.targets.empty() ? std::exchange(all, {}) : std::vector<Bench>();
  for (const auto& [series, threshold] : focus.targets) {
    const auto bench = std::ranges::find_if(all, [&key = series.key](const Bench& one) {
      return is_cell_of(one.workload, key.suite, key.cell);
    });
    if (bench == all.end()) continue;
    if (bench->workload.profile == "perf")
      bench->workload.tests = {{series.key.name, series.selector}};
    chosen.push_back(std::move(*bench));
    all.erase(bench);
  }
  chosen.resize(std::min(chosen.size(), kMostCells));
  return chosen;
}

// What the jobs have shown of one bench.
struct Evidence {
  int rounds = 0;
  Duration spent{0};
  std::array<std::vector<const Run*>, 2> runs;
  std::string failure;

  void add(const FinishedJob& finished, const Workload& workload) {
    const Job& job = finished.job;
    const auto is_its = [&](const Workload& one) {
      return is_cell_of(one, workload.suite, workload.cell);
    };
    if (std::ranges::none_of(job.workloads, is_its)) return;
    rounds += job.rounds;
    for (const BuildOutcome& build : finished.result.builds) {
      if (build.status == Status::Ok) continue;
      failure = fmt::format("{} does not build: {}", label_of(job.builds.at(build.build).revision),
                            build.reason);
    }
    for (const Run& run : finished.result.runs) {
      if (!is_its(job.workloads.at(run.workload))) continue;
      spent += run.duration * run.started;
      if (!run.profile.entries.empty()) runs.at(run.build).push_back(&run);
      if (run.profile.failure.empty()) continue;
      failure = fmt::format("at {}, {}", label_of(job.builds.at(run.build).revision),
                            run.profile.failure);
    }
    if (failure.empty() && (runs[0].empty() || runs[1].empty())) failure = "its runs gave none";
  }

  bool suffices() const {
    return std::min(std::ssize(runs[0]), std::ssize(runs[1])) >= kFewestProfiles;
  }
};

// Where each job builds again, a round on its own would cost more than it could save.
bool builds_are_kept(const Desk& desk) { return !is_ephemeral(desk.config(), desk.task().testbed); }

// How many more rounds the next look takes, as far as the budget pays for them.
int rounds_wanted(const Desk& desk, const Evidence& evidence) {
  if (!evidence.failure.empty() || evidence.rounds >= kRounds.back()) return 0;
  const Duration left = desk.task().budget - desk.effort().time;
  if (evidence.rounds == 0) return left <= 0s ? 0 : kRounds.at(builds_are_kept(desk) ? 0 : 1);
  const int wanted = *std::ranges::upper_bound(kRounds, evidence.rounds) - evidence.rounds;
  const double affordable = left / std::max<Duration>(evidence.spent, 1ms) * evidence.rounds;
  const int rounds = static_cast<int>(std::clamp<double>(affordable, 0, wanted));
  return evidence.rounds + rounds < kFewestProfiles ? 0 : rounds;
}

ProfileDifference difference_of(const Desk& desk, const Workload& workload,
                                const Evidence& evidence) {
  ProfileDifference difference;
  if (evidence.suffices()) {
    difference = compare_profiles(evidence.runs[0], evidence.runs[1]);
  } else if (!evidence.failure.empty()) {
    difference.failure = evidence.failure;
  } else {
    difference.failure =
        fmt::format("the budget of {} does not pay for {}", format_duration(desk.task().budget),
                    count_of(kFewestProfiles, "round"));
  }
  difference.suite = workload.suite;
  difference.cell = workload.cell;
  return difference;
}

}  // namespace

std::optional<ProfileAnswer> advance_task(Desk& desk, const ProfileRequest& request) {
  const std::vector<Bench> benches = benches_to_profile(desk.task(), request.focus);
  if (benches.empty()) {
    throw bad_input(
        "no suite of these benchmarks has a `profile`. Give one `profile: perf`, or a command "
        "that writes a trace");
  }
  ProfileAnswer answer;
  std::vector<Bench> next;  // Of one recipe, and at one look.
  int next_rounds = 0;
  for (const Bench& bench : benches) {
    Evidence evidence;
    for (const FinishedJob& finished : desk.jobs()) evidence.add(finished, bench.workload);
    answer.differences.push_back(difference_of(desk, bench.workload, evidence));
    const int rounds =
        answer.differences.back().changes.empty() ? rounds_wanted(desk, evidence) : 0;
    if (rounds == 0) continue;
    if (next.empty()) next_rounds = rounds;
    // The clearest cell has the first claim on the budget, unless a job of its own costs a build.
    const bool shares_job = !builds_are_kept(desk) && rounds == next_rounds;
    if (next.empty() || (shares_job && bench.recipe == next.front().recipe)) next.push_back(bench);
  }
  if (next.empty()) return answer;
  Job job = job_for(next, std::array{request.before, request.after}, next_rounds);
  job.profile = true;
  desk.report(fmt::format("profiling {}, {}", next.front().workload.suite,
                          count_of(static_cast<std::size_t>(next_rounds), "round")));
  desk.run("profile", std::move(job));
  return std::nullopt;
}

}  // namespace perfsheriff
