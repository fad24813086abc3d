#include "bot/tasks/code.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "bot/analysis/impact.h"
#include "bot/analysis/layout.h"
#include "bot/tasks/suite_cells.h"
#include "bot/tasks/tasks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

constexpr std::size_t kMostCellsProfiled = 3;
// perf's first run of a build only shows how long it takes. The second also names the binaries.
constexpr int kProfiledRounds = 2;
// The median of three runs is safe from one burst of interference.
constexpr int kRunsOfALayout = 3;
// A job keeps all its builds on disk until it ends, so it gets only so many on each side.
constexpr int kLayoutsInAJob = 4;
// How many jobs in which a build or a run failed are repeated. Seeds are drawn anew.
constexpr int kLayoutRetries = 2;

bool can_compare_code(const SuiteCell& cell) {
  const Workload& workload = cell.workload;
  return !workload.binaries.empty() || workload.profile == "perf" || workload.profile == "cuda";
}

// Empty if all builds succeeded.
std::string why_not_built(const FinishedJob& finished) {
  for (const BuildOutcome& build : finished.result.builds) {
    if (build.status == Status::Ok) continue;
    const Revision& revision = finished.job.builds.at(build.build).revision;
    return fmt::format("{} does not build{}", label_of(revision),
                       revision.layout_seed.empty() ? "" : " with a layout seed");
  }
  return {};
}

std::string why_not_compared(const FinishedJob& finished) {
  const std::string failure = why_not_built(finished);
  return failure.empty() ? "the testbed's runner is too old to compare it" : failure;
}

// The positive values of one series in the runs of one build.
std::vector<double> values_in(const FinishedJob& finished, std::size_t build,
                              const SeriesKey& key) {
  std::vector<double> values;
  for (const Run& run : finished.result.runs) {
    if (run.build != build || !is_same_cell(key, finished.job.workloads.at(run.workload))) continue;
    for (const Measurement& one : run.results.measurements) {
      if (one.name == key.name && one.metric == key.metric && one.value.value_or(0) > 0) {
        values.push_back(*one.value);
      }
    }
  }
  return values;
}

// A series' value on the scale of the layout test: a logarithm for which more is worse.
double log_cost(const Series& series, double value) {
  return series.better == Better::Higher ? -std::log(value) : std::log(value);
}

// Runs the code task as sequential code. Each replay reads the finished jobs in their order.
class CodeExaminer {
 public:
  CodeExaminer(TaskContext& context, const CodeRequest& request)
      : context_(context),
        request_(request),
        cells_(context.task().cells),
        series_(request.changes.size()) {}

  CodeFinding examine() {
    const FinishedJob& compared = compare_revisions();
    CodeFinding finding{.comparison = compared.result.code.value_or(
                            CodeComparison{.remarks = {why_not_compared(compared)}})};
    if (request_.tests_layout) {
      if (std::string failure = why_not_built(compared); !failure.empty()) {
        finding.layout = {.outcome = LayoutOutcome::Undecided, .reason = std::move(failure)};
      } else if (finding.comparison.overall == CodeChange::Moved) {
        finding.layout = test_layout();
      }
    }
    finding.spent = context_.effort().time;
    return finding;
  }

 private:
  // One changed series, with a value for each layout of the old and the new side.
  struct SeriesLayouts {
    std::array<std::vector<double>, 2> sides;
    LayoutOutcome outcome = LayoutOutcome::Undecided;
  };

  // What two builds with a layout seed have shown.
  struct SeedTrial {
    bool moves_code = false;
    std::string failure;
  };

  // Throws Waiting until the job has ended.
  const FinishedJob& await(Job job, std::string progress) {
    if (jobs_read_ < context_.jobs().size()) return context_.jobs()[jobs_read_++];
    context_.report(std::move(progress));
    context_.run("code", std::move(job));
  }

  // The machine time of the jobs that this replay has read so far.
  Duration budget_left() const {
    const TaskContext so_far(context_.task(), context_.config(), context_.jobs().first(jobs_read_));
    return context_.task().budget - so_far.effort().time;
  }

  // Every seed has nine digits, since the size of the environment shifts the stack.
  Revision with_new_seed(Revision revision) {
    constexpr std::uint64_t kLowest = 100'000'000;
    const std::string hash = short_hash(fmt::format("{} {}", context_.batch(), seeds_++));
    const std::uint64_t value = parse_integer<std::uint64_t>(hash.substr(0, 12), 16).value_or(0);
    revision.layout_seed = std::to_string(kLowest + value % (9 * kLowest));
    revision.copy.clear();
    return revision;
  }

  const FinishedJob& await_comparison(const Revision& one, const Revision& other,
                                      std::string progress) {
    std::vector<SuiteCell> cells = cells_;
    std::erase_if(cells, std::not_fn(can_compare_code));
    cells = group_by_recipe(cells).at(0);
    // All workloads of a job are profiled, or none.
    const auto has_no_profile = [](const SuiteCell& cell) { return cell.workload.profile.empty(); };
    const bool profiles = !std::ranges::all_of(cells, has_no_profile);
    if (profiles) {
      std::erase_if(cells, has_no_profile);
      cells.resize(std::min(cells.size(), kMostCellsProfiled));
    }
    Job job = job_for(cells, std::array{one, other}, profiles ? kProfiledRounds : 0);
    job.profile = profiles;
    job.compares_code = true;
    return await(std::move(job), std::move(progress));
  }

  // Both revisions have built before, so a failure may well pass.
  const FinishedJob& compare_revisions() {
    while (true) {
      const FinishedJob& finished =
          await_comparison(request_.before, request_.after, "comparing the machine code");
      update_layout_cost(finished);
      if (why_not_built(finished).empty() || !may_retry()) return finished;
    }
  }

  // Estimates what one more layout of both sides costs, from a job on as many builds of each.
  void update_layout_cost(const FinishedJob& finished) {
    Duration builds{0};
    Duration runs{0};
    for (const BuildOutcome& build : finished.result.builds) builds += build.made_in;
    for (const Run& run : finished.result.runs) runs += run.duration;
    layout_cost_ = (builds + runs * kRunsOfALayout / std::max(finished.job.rounds, 1)) /
                   (static_cast<double>(finished.job.builds.size()) / 2);
  }

  bool can_afford(int layouts) const { return layout_cost_ * layouts <= budget_left(); }

  std::string budget_reason() const {
    return fmt::format("the budget of {} pays for too few layouts",
                       format_duration(context_.task().budget));
  }

  LayoutTest test_layout() {
    if (!can_vary({cells_.front().recipe, request_.after})) {
      return {.outcome = LayoutOutcome::Undecided,
              .reason = "perfsheriff does not build this code"};
    }
    while (true) {
      if (!can_afford(1)) return summary(budget_reason());
      const SeedTrial trial = try_seeds();
      if (trial.moves_code) return measure_layouts();
      if (trial.failure.empty()) return {.outcome = LayoutOutcome::SeedIgnored};
      if (!may_retry()) return summary(trial.failure);
    }
  }

  // Counts a failed job.
  bool may_retry() { return failed_jobs_++ < kLayoutRetries; }

  SeedTrial try_seeds() {
    // Two seeds may give the same layout by chance. The usual build, which is at hand, is a third.
    const Revision seeded = with_new_seed(request_.after);
    for (const Revision& other : {with_new_seed(request_.after), request_.after}) {
      const FinishedJob& finished = await_comparison(seeded, other, "trying a layout seed");
      const std::optional<CodeComparison>& code = finished.result.code;
      if (!code) return {.failure = why_not_compared(finished)};
      if (!code->overall) return {.failure = "the builds with a layout seed could not be compared"};
      if (code->overall != CodeChange::None && code->moved > 0) return {.moves_code = true};
    }
    return {};
  }

  LayoutTest measure_layouts() {
    for (const int analysis : analysis::kLayoutAnalyses) {
      while (layouts_ < analysis) {
        if (!can_afford(analysis - layouts_)) return summary(budget_reason());
        const std::string failure = add_layouts(std::min(kLayoutsInAJob, analysis - layouts_));
        if (!failure.empty() && !may_retry()) return summary(failure);
      }
      for (std::size_t index = 0; index < series_.size(); ++index) {
        auto& [sides, outcome] = series_[index];
        if (outcome != LayoutOutcome::Undecided) continue;
        const auto& [series, threshold, change] = request_.changes[index];
        outcome =
            analysis::test_layouts(sides[0], sides[1], log_cost(series, 1 + change), threshold);
      }
      if (deciding_series().outcome != LayoutOutcome::Undecided) return summary({});
    }
    return summary(fmt::format("{} layouts of each side gave no clear answer", layouts_));
  }

  // Returns why that failed, or an empty string. A job that failed adds no value to any series.
  std::string add_layouts(int count) {
    // The sides take turns. They share no seed, since the test needs them to be independent.
    std::vector<Revision> revisions;
    for (int layout = 0; layout < count; ++layout) {
      revisions.push_back(with_new_seed(request_.before));
      revisions.push_back(with_new_seed(request_.after));
    }
    const FinishedJob& finished =
        await(job_for(cells_, revisions, kRunsOfALayout),
              fmt::format("measuring layouts {} to {}", layouts_ + 1, layouts_ + count));
    if (std::string failure = why_not_built(finished); !failure.empty()) return failure;
    update_layout_cost(finished);
    std::vector<SeriesLayouts> extended = series_;
    for (std::size_t index = 0; index < series_.size(); ++index) {
      const Series& series = request_.changes[index].series;
      for (std::size_t build = 0; build < revisions.size(); ++build) {
        const std::vector<double> values = values_in(finished, build, series.key);
        if (values.empty()) return series.key.name + " gave no value with a layout seed";
        extended[index].sides.at(build % 2).push_back(log_cost(series, median_of(values)));
      }
    }
    series_ = std::move(extended);
    layouts_ += count;
    return {};
  }

  // The change goes away only if it does so in every series. Each series must reject its own null
  // hypothesis for that, so many series need no correction.
  const SeriesLayouts& deciding_series() const {
    for (const LayoutOutcome outcome : {LayoutOutcome::Persists, LayoutOutcome::Undecided}) {
      const auto found = std::ranges::find(series_, outcome, &SeriesLayouts::outcome);
      if (found != series_.end()) return *found;
    }
    return series_.at(0);
  }

  // `reason` says why the test is undecided.
  LayoutTest summary(std::string reason) const {
    const SeriesLayouts& deciding = deciding_series();
    LayoutTest test{.outcome = deciding.outcome, .layouts = layouts_, .reason = std::move(reason)};
    if (layouts_ == 0) return test;
    const auto index = static_cast<std::size_t>(&deciding - series_.data());
    const bool inverted = request_.changes[index].series.better == Better::Higher;
    const double difference = analysis::mean_of_best_quarter(deciding.sides[1]) -
                              analysis::mean_of_best_quarter(deciding.sides[0]);
    const auto [best, worst] = std::ranges::minmax(deciding.sides[0]);
    test.change = std::expm1(inverted ? -difference : difference);
    test.spread = std::expm1(worst - best);
    return test;
  }

  TaskContext& context_;
  const CodeRequest& request_;
  const std::vector<SuiteCell>& cells_;
  std::vector<SeriesLayouts> series_;  // In the order of the changes.
  std::size_t jobs_read_ = 0;          // How many of the finished jobs this replay has read.
  int layouts_ = 0;                    // On each side.
  int seeds_ = 0;                      // How many have been drawn.
  int failed_jobs_ = 0;
  Duration layout_cost_{0};
};

}  // namespace

CodeFinding advance_task(TaskContext& context, const CodeRequest& request) {
  return CodeExaminer(context, request).examine();
}

std::optional<Task> make_code_task(Task base, Revision before, Revision after,
                                   std::span<const ObservedChange> changes) {
  CodeRequest request{std::move(before), std::move(after)};
  std::vector<SeriesThreshold> targets;
  for (const ObservedChange& one : changes) {
    // A benchmark that fails has no change, and one that reports zero has no logarithm.
    if (!analysis::is_speed(one.series) || one.change == 0 || one.change <= -1) continue;
    request.changes.push_back(one);
    targets.push_back({one.series, one.threshold});
  }
  std::vector<SuiteCell> cells = narrow_to(base.cells, targets);
  if (targets.empty() || std::ranges::none_of(cells, can_compare_code)) return std::nullopt;
  request.tests_layout = targets.size() == changes.size() && group_by_recipe(cells).size() == 1;
  return Task{.owner = base.owner,
              .priority = base.priority,
              .testbed = std::move(base.testbed),
              .budget = base.budget,
              .cells = std::move(cells),
              .request = std::move(request),
              .foreign = base.foreign};
}

CodeFinding finding_from(const Task& code_task) {
  if (code_task.answer) return std::get<CodeFinding>(*code_task.answer);
  const std::string& failure = code_task.failure.message;
  CodeFinding finding{.comparison = {.remarks = {"the comparison did not finish: " + failure}}};
  if (std::get<CodeRequest>(code_task.request).tests_layout) {
    finding.layout = {.outcome = LayoutOutcome::Undecided, .reason = failure};
  }
  return finding;
}

}  // namespace perfsheriff::tasks
