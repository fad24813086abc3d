// The profile task (see bot/tasks/tasks.h). It runs interleaved rounds of two builds under a
// profiler, for a few cells, until a function differs significantly (bot/analysis/profiles.h). A
// single first round shows whether profiling works, and what it costs.

#include <algorithm>
#include <array>

#include "bot/analysis/profiles.h"
#include "bot/tasks/suite_cells.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

constexpr std::size_t kMaxCells = 3;
constexpr std::array kRounds{1, 8, 16};

// The cells that have a `profile`, in the order of the targets. Under perf and Nsight Systems, each
// runs only its first target, as far as its filter allows, because their records do not say which
// benchmark they belong to.
std::vector<SuiteCell> cells_to_profile(const Task& task, const SeriesFilter& filter) {
  std::vector<SuiteCell> all = narrow_to(task.cells, filter.targets);
  std::erase_if(all, [](const SuiteCell& cell) { return cell.workload.profile.empty(); });
  std::vector<SuiteCell> chosen =
      filter.targets.empty() ? std::exchange(all, {}) : std::vector<SuiteCell>();
  for (const auto& [series, threshold] : filter.targets) {
    const auto cell = std::ranges::find_if(
        all, [&key = series.key](const SuiteCell& one) { return is_same_cell(one.workload, key); });
    if (cell == all.end()) continue;
    if (cell->workload.profile == "perf" || cell->workload.profile == "cuda") {
      cell->workload.tests = {{series.key.name, series.selector}};
    }
    chosen.push_back(std::move(*cell));
    all.erase(cell);
  }
  chosen.resize(std::min(chosen.size(), kMaxCells));
  return chosen;
}

// The profiles of one cell so far.
struct CellProfiles {
  int rounds = 0;
  Duration spent{0};
  std::array<std::vector<const Run*>, 2> runs;
  std::string failure;

  void add(const FinishedJob& finished, const Workload& workload) {
    const Job& job = finished.job;
    const auto is_its = [&](const Workload& one) { return is_same_cell(one, workload); };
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
    return std::min(std::ssize(runs[0]), std::ssize(runs[1])) >= analysis::kFewestProfiles;
  }
};

// Where each job builds again, a round on its own would cost more than it could save.
bool builds_are_kept(const TaskContext& context) {
  return !is_ephemeral(context.config(), context.task().testbed);
}

// The rounds until the next interim analysis, as far as the budget pays for them.
int rounds_wanted(const TaskContext& context, const CellProfiles& profiles) {
  if (!profiles.failure.empty() || profiles.rounds >= kRounds.back()) return 0;
  const Duration left = context.task().budget - context.effort().time;
  if (profiles.rounds == 0) return left <= 0s ? 0 : kRounds.at(builds_are_kept(context) ? 0 : 1);
  const int wanted = *std::ranges::upper_bound(kRounds, profiles.rounds) - profiles.rounds;
  const double affordable = left / std::max<Duration>(profiles.spent, 1ms) * profiles.rounds;
  const int rounds = static_cast<int>(std::clamp<double>(affordable, 0, wanted));
  return profiles.rounds + rounds < analysis::kFewestProfiles ? 0 : rounds;
}

// In a Python program, a function of the interpreter explains little. More rounds may yet single
// out a Python function.
bool explains(const ProfileDifference& difference, const CellProfiles& profiles) {
  if (difference.changes.empty()) return false;
  const ProfileChange& largest = difference.changes.front();
  return largest.activity == Activity::Python || !largest.binary.empty() ||
         std::ranges::all_of(profiles.runs[1],
                             [](const Run* run) { return run->profile.python_call_tree.empty(); });
}

ProfileDifference difference_of(const TaskContext& context, const Workload& workload,
                                const CellProfiles& profiles) {
  ProfileDifference difference;
  if (profiles.suffices()) {
    difference = analysis::compare_profiles(profiles.runs[0], profiles.runs[1]);
  } else if (!profiles.failure.empty()) {
    difference.failure = profiles.failure;
  } else {
    difference.failure =
        fmt::format("the budget of {} does not pay for {}", format_duration(context.task().budget),
                    pluralize(analysis::kFewestProfiles, "round"));
  }
  difference.suite = workload.suite;
  difference.cell = workload.cell;
  return difference;
}

}  // namespace

ProfileAnswer advance_task(TaskContext& context, const ProfileRequest& request) {
  const std::vector<SuiteCell> cells = cells_to_profile(context.task(), request.filter);
  if (cells.empty()) {
    throw bad_input(
        "no suite of these benchmarks has a `profile`. Give one `profile: perf`, `profile: cuda`, "
        "or a command "
        "that writes a trace");
  }
  ProfileAnswer answer;
  std::vector<SuiteCell> next;  // They share a recipe and a number of rounds.
  int next_rounds = 0;
  for (const SuiteCell& cell : cells) {
    CellProfiles profiles;
    for (const FinishedJob& finished : context.jobs()) profiles.add(finished, cell.workload);
    answer.differences.push_back(difference_of(context, cell.workload, profiles));
    const int rounds =
        explains(answer.differences.back(), profiles) ? 0 : rounds_wanted(context, profiles);
    if (rounds == 0) continue;
    if (next.empty()) next_rounds = rounds;
    // The first cell gets the budget first. Others share its job only if a job of their own would
    // cost a build.
    const bool shares_job = !builds_are_kept(context) && rounds == next_rounds;
    if (next.empty() || (shares_job && cell.recipe == next.front().recipe)) next.push_back(cell);
  }
  if (next.empty()) return answer;
  Job job = job_for(next, std::array{request.before, request.after}, next_rounds);
  job.profile = true;
  context.report(fmt::format("profiling {}, {}", next.front().workload.suite,
                             pluralize(static_cast<std::size_t>(next_rounds), "round")));
  context.run("profile", std::move(job));
}

}  // namespace perfsheriff::tasks
