// The compare task (see bot/tasks/tasks.h). It runs interleaved rounds of two builds, until each
// series has a verdict or the budget is spent. Each job runs only the benchmarks that are still
// undecided. The tests themselves are in sequential_tests.h.

#include "bot/analysis/compare.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/model/derived_series.h"
#include "bot/model/task.h"
#include "bot/tasks/build_checks.h"
#include "bot/tasks/like_for_like.h"
#include "bot/tasks/sequential_tests.h"
#include "bot/tasks/suite_cells.h"
#include "bot/tasks/task_context.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/numbers.h"

namespace perfsheriff::tasks {

namespace {

// Compares how long two builds take to make. Runs say nothing about that, so each observation is a
// pair of fresh builds. `first` compares the builds that the task already has. Only if that passes
// the threshold are more made.
Comparison compare_build_times(TaskContext& context, const CompareRequest& request,
                               const SeriesThreshold& target, const Comparison& first) {
  constexpr auto kMostPairs = static_cast<std::size_t>(analysis::kInterimAnalyses[2]);
  if (!first.before || !first.after) return first;
  Comparison row = analysis::compare_values(target, *first.before, *first.after);
  if (row.verdict == Verdict::Unchanged) return row;

  const std::vector<SuiteCell> cells = narrow_to(context.task().cells, {&target, 1});
  // Cells with the same recipe share these builds.
  const std::string label = "timing " + key_of({cells.at(0).recipe, request.before});
  std::deque<Measurement> times;
  std::vector<analysis::MeasurementPair> pairs;
  for (const FinishedJob& finished : context.jobs()) {
    if (finished.label != label) continue;
    std::array<const Measurement*, 2> sides{};
    for (const BuildOutcome& build : finished.result.builds) {
      if (build.status != Status::Ok) continue;
      sides.at((build.build + pairs.size()) % 2) =
          &times.emplace_back(Measurement{.value = build.made_in.count()});
    }
    pairs.push_back({sides[0], sides[1]});
    if (std::ranges::count(analysis::kInterimAnalyses, std::ssize(pairs)) == 0) continue;
    row = analysis::compare_rounds(target, pairs, 1);
    if (row.verdict != Verdict::Inconclusive || pairs.size() == kMostPairs) return row;
  }
  if (context.effort().time >= context.task().budget) {
    row.verdict = Verdict::Inconclusive;
    row.reason = "the budget does not pay for enough builds to time";
    return row;
  }

  std::array revisions{request.before, request.after};
  // They take turns to be built first, since the second may find warm caches.
  if (pairs.size() % 2 == 1) std::ranges::reverse(revisions);
  for (std::size_t side = 0; side < revisions.size(); ++side) {
    revisions.at(side).copy = fmt::format("{} timing {} {}", context.batch(), pairs.size(), side);
  }
  context.report(fmt::format("building both again to time them, pair {}", pairs.size() + 1));
  context.run(label, job_for(cells, revisions, 0));
}

// With many targets, this many are decided first, before the others are run at all.
constexpr std::size_t kClearestFew = 5;
// Once one of those has really changed, the question is answered, and the others get at most this
// many rounds.
constexpr int kRoundsToCheck = analysis::kInterimAnalyses[3];
constexpr int kRoundsToProve = analysis::kInterimAnalyses[1];
constexpr int kRoundsWithNoSuspicion = analysis::kInterimAnalyses[2];

struct RoundPlan {
  std::vector<SuiteCell> cells;  // Of one recipe.
  int rounds_so_far = 0;
  int last_round = analysis::kInterimAnalyses.back();
  std::vector<SeriesThreshold> targets;
};

bool is_real(const SequentialTest& test) {
  return test.row.verdict == Verdict::Regressed || test.row.verdict == Verdict::Improved;
}

// The cells that have not run yet. A filter without targets learns its series from a first job on
// each cell.
std::vector<SuiteCell> unseen_cells(const TaskContext& context) {
  std::vector<SuiteCell> unseen = context.task().cells;
  for (const FinishedJob& finished : context.jobs()) {
    for (const Workload& workload : finished.job.workloads) {
      std::erase_if(unseen,
                    [&](const SuiteCell& one) { return is_same_cell(one.workload, workload); });
    }
  }
  return unseen;
}

std::optional<RoundPlan> plan_discovery(const TaskContext& context, std::size_t most) {
  const std::vector<SuiteCell> unseen = unseen_cells(context);
  if (unseen.empty() || most == 0) return std::nullopt;
  RoundPlan plan{group_by_recipe(unseen).front()};
  plan.cells.resize(std::min(most, plan.cells.size()));
  return plan;
}

// Plans the undecided tests that have had the fewest rounds, so that all of them reach each interim
// analysis together.
std::optional<RoundPlan> plan_rounds(const TaskContext& context,
                                     std::span<const SequentialTest> tests, int last_round) {
  std::map<int, std::vector<SeriesThreshold>> open_by_rounds;
  for (const SequentialTest& test : tests) {
    if (!test.wants_rounds || test.row.rounds >= last_round) continue;
    open_by_rounds[test.row.rounds].push_back(test.target);
  }
  for (const auto& [rounds, targets] : open_by_rounds) {
    const std::vector<SuiteCell> cells = narrow_to(context.task().cells, targets);
    if (cells.empty()) continue;
    return RoundPlan{group_by_recipe(cells).front(), rounds, last_round, targets};
  }
  return std::nullopt;
}

bool machine_keeps_builds(const TaskContext& context) {
  return context.jobs().empty() || !context.jobs().back().result.kept_builds.empty();
}

// How many more rounds of one cell the budget pays for, at the cost of the latest ones.
double affordable_rounds(const TaskContext& context) {
  constexpr double kPlenty = 1e6;
  if (context.jobs().empty()) return kPlenty;
  const Duration left = context.task().budget - context.effort().time;
  if (left <= 0s) return 0;
  const FinishedJob& latest = context.jobs().back();
  Duration spent{0};
  for (const Run& run : latest.result.runs) spent += run.duration * run.started;
  if (spent <= 0s) return kPlenty;
  const auto bought = latest.job.rounds * static_cast<double>(latest.job.workloads.size());
  return std::min(kPlenty, left / spent * bought);
}

// An explanation learns its costs from the first cell. It then adds as many others as it can bring
// to a verdict, since a few cells with an answer say more than many without.
std::optional<RoundPlan> plan_explanation(const TaskContext& context,
                                          std::span<const SequentialTest> tests) {
  if (context.jobs().empty()) return plan_discovery(context, 1);
  if (auto plan = plan_rounds(context, tests, kRoundsToProve)) return plan;
  const auto cells = static_cast<std::size_t>(affordable_rounds(context) / kRoundsToProve);
  if (auto plan = plan_discovery(context, cells)) return plan;
  return plan_rounds(context, tests, analysis::kInterimAnalyses.back());
}

std::optional<RoundPlan> plan_next(const TaskContext& context, const CompareRequest& request,
                                   std::span<const SequentialTest> tests) {
  if (request.filter.targets.empty()) {
    if (request.explains) return plan_explanation(context, tests);
    if (auto plan = plan_discovery(context, context.task().cells.size())) return plan;
    return plan_rounds(context, tests, analysis::kInterimAnalyses.back());
  }
  // No nightly has flagged these series, so one that stays undecided is not worth many rounds.
  const auto& levels = request.nightly_levels;
  if (!levels.empty() &&
      std::ranges::count(levels, std::optional<double>()) == std::ssize(levels)) {
    return plan_rounds(context, tests, kRoundsWithNoSuspicion);
  }
  const std::span<const SequentialTest> clearest =
      tests.first(std::min({tests.size(), request.filter.targets.size(), kClearestFew}));
  if (machine_keeps_builds(context)) {
    if (auto plan = plan_rounds(context, clearest, analysis::kInterimAnalyses.back())) return plan;
  }
  const bool answered = std::ranges::any_of(clearest, is_real);
  return plan_rounds(context, tests, answered ? kRoundsToCheck : analysis::kInterimAnalyses.back());
}

int rounds_for(const TaskContext& context, const RoundPlan& plan) {
  int next_analysis = *std::ranges::upper_bound(analysis::kInterimAnalyses, plan.rounds_so_far);
  // Where each job builds again, jobs are few and large.
  if (!machine_keeps_builds(context)) {
    next_analysis = next_analysis <= kRoundsToCheck ? kRoundsToCheck : plan.last_round;
  }
  const double affordable = affordable_rounds(context) / static_cast<double>(plan.cells.size());
  return std::min(next_analysis - plan.rounds_so_far, static_cast<int>(affordable));
}

CompareAnswer answer_from(const TaskContext& context, const CompareRequest& request,
                          const SequentialTests& tests, bool out_of_budget) {
  auto [versions, warnings] = compare_build_metadata(context.jobs(), request.before, request.after);
  CompareAnswer answer{.failures = tests.failures(),
                       .effort = context.effort(),
                       .versions = std::move(versions),
                       .warnings = std::move(warnings)};
  const std::string spent =
      fmt::format("the budget of {} is spent", format_duration(context.task().budget));
  for (const SequentialTest* test : tests.shown()) {
    Comparison& row = answer.rows.emplace_back(test->row);
    if (out_of_budget && test->wants_rounds) row.reason += "; " + spent;
  }
  if (request.filter.targets.empty()) {
    for (const SuiteCell& cell : unseen_cells(context)) {
      answer.failures.push_back(
          {cell.workload.suite, cell.workload.cell, false, Status::Skipped, spent});
    }
  }
  if (!context.jobs().empty()) answer.fingerprint = context.jobs().front().result.fingerprint;
  return answer;
}

// A usage compares only runs of the same benchmarks. So a cell that is run for nothing else is
// filtered to those that both builds have.
void filter_to_shared_benchmarks(RoundPlan& plan, const SequentialTests& tests) {
  for (SuiteCell& cell : plan.cells) {
    const auto needs_more = [&](const SeriesThreshold& target) {
      return is_same_cell(target.series.key, cell.workload) && !usage_of(target.series.key);
    };
    if (plan.targets.empty() || std::ranges::any_of(plan.targets, needs_more)) continue;
    cell.workload.tests = tests.shared_benchmarks(cell.workload);
  }
}

// Replaces each row of a build time, which so far rests on one build a side.
void time_builds(TaskContext& context, const CompareRequest& request, const SequentialTests& tests,
                 std::vector<Comparison>& rows) {
  const std::vector<const SequentialTest*> shown = tests.shown();
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const SequentialTest& test = *shown[index];
    if (usage_of(test.row.series.key) != Usage::BuildTime) continue;
    if (test.role == SequentialTest::Role::Incidental) {
      rows[index].verdict = Verdict::Inconclusive;
      continue;
    }
    rows[index] = compare_build_times(context, request, test.target, test.row);
  }
}

CompareAnswer compare_builds(TaskContext& full_context, const CompareRequest& request,
                             const LikeForLike& builds) {
  builds.catch_up(full_context);
  const TaskContext context = full_context.with_jobs(builds.counted_jobs());
  const SequentialTests tests(context, request);
  std::optional<RoundPlan> plan = plan_next(context, request, tests.all());
  int rounds = plan ? rounds_for(context, *plan) : 0;
  // A request for all cells gets a figure for each, even over budget.
  if (request.filter.targets.empty() && !request.explains && !unseen_cells(context).empty()) {
    rounds = std::max(rounds, 1);
  }
  if (rounds == 0) {
    CompareAnswer answer = answer_from(context, request, tests, plan.has_value());
    time_builds(full_context, request, tests, answer.rows);
    std::ranges::copy(builds.warnings(), std::back_inserter(answer.warnings));
    return answer;
  }

  std::size_t required = 0;
  std::size_t settled = 0;
  for (const SequentialTest& test : tests.all()) {
    if (test.role != SequentialTest::Role::Required) continue;
    ++required;
    if (test.settled) ++settled;
  }
  std::string progress =
      fmt::format("rounds {} to {}", plan->rounds_so_far + 1, plan->rounds_so_far + rounds);
  if (settled > 0) {
    progress += fmt::format("; {} of {} series settled", settled, required);
  }
  full_context.report(std::move(progress));
  filter_to_shared_benchmarks(*plan, tests);
  builds.run(full_context, plan->cells, rounds);
}

// The first row in which the builds agree with each other, but not with the old build's nightly
// level.
std::optional<std::size_t> first_that_both_moved(const CompareRequest& request,
                                                 const CompareAnswer& answer) {
  for (std::size_t index = 0; index < request.filter.targets.size(); ++index) {
    const Comparison& row = answer.rows[index];
    const std::optional<double> once = request.nightly_levels.at(index);
    if (row.verdict == Verdict::Unchanged && once && row.before &&
        analysis::passes(analysis::relative_move(*once, *row.before),
                         request.filter.targets[index].threshold)) {
      return index;
    }
  }
  return std::nullopt;
}

// Confirms a nightly's alarm. If both builds have moved, the machine seems to have changed. Two
// other causes are ruled out first: a shared installation, and the old checkout having been run
// more often.
CompareAnswer confirm_alarm(TaskContext& context, const CompareRequest& request) {
  const LikeForLike kept(context, request, "compare", LikeForLike::Rule::OnlyNotice);
  CompareAnswer answer = compare_builds(context, request, kept);
  const auto moved = first_that_both_moved(request, answer);
  if (!moved || is_ephemeral(context.config(), context.task().testbed)) return answer;
  answer.same_code =
      share_an_installation(context, request, answer.rows[*moved], *request.nightly_levels[*moved]);
  if (answer.same_code || !kept.ages_differ()) return answer;
  return compare_builds(context, request,
                        LikeForLike(context, request, "like for like", LikeForLike::Rule::Enforce));
}

bool shows_a_difference(const CompareAnswer& answer, const Config& config) {
  return !answer.failures.empty() || std::ranges::any_of(answer.rows, [&](const Comparison& row) {
    if (row.verdict == Verdict::Failed) return row.status_before == Status::Ok;
    if (!row.before || !row.after || row.verdict == Verdict::Unchanged) return false;
    return row.verdict != Verdict::Inconclusive ||
           analysis::passes(analysis::relative_move(*row.before, *row.after),
                            threshold_in({}, config, row.series.key).value_or(config.threshold));
  });
}

// Compares the cached builds as they are. Only if they differ, and were not made and used alike, is
// the comparison repeated on builds that were.
CompareAnswer compare_shared_builds(TaskContext& context, const CompareRequest& request) {
  const std::string again = "like for like";
  if (std::ranges::count(context.jobs(), again, &FinishedJob::label) == 0) {
    const LikeForLike kept(context, request, "compare", LikeForLike::Rule::OnlyNotice);
    CompareAnswer answer = compare_builds(context, request, kept);
    const bool made_apart = std::ranges::any_of(kept.counted_jobs(), [](const FinishedJob& one) {
      const std::vector<BuildOutcome>& builds = one.result.builds;
      return can_vary(one.job.builds[0]) &&
             std::ranges::count(builds, Status::Ok, &BuildOutcome::status) == 2 &&
             (builds[0].batch != builds[1].batch || builds[0].batch.empty());
    });
    if (!(made_apart || kept.ages_differ()) || !shows_a_difference(answer, context.config())) {
      return answer;
    }
    if (2 * context.effort().time > context.task().budget) {
      answer.warnings.push_back(
          fmt::format("the build of {} is from an earlier task, and the budget left no time to "
                      "compare with a new one",
                      label_of(request.before)));
      return answer;
    }
  }
  return compare_builds(context, request,
                        LikeForLike(context, request, again, LikeForLike::Rule::Enforce));
}

}  // namespace

CompareAnswer advance_task(TaskContext& context, const CompareRequest& request) {
  if (!is_same_kind(request.before, request.after)) {
    throw bad_input(
        "a published build is never compared with a compiled one, as {} would be with {}. Give two "
        "versions, or two commits",
        label_of(request.before), label_of(request.after));
  }
  if (!request.nightly_levels.empty()) return confirm_alarm(context, request);
  if (request.shares_builds) return compare_shared_builds(context, request);
  return compare_builds(context, request,
                        LikeForLike(context, request, "compare", LikeForLike::Rule::Enforce));
}

}  // namespace perfsheriff::tasks
