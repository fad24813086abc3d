#include "bot/cases/explain_tasks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/cases/bisect.h"
#include "bot/config/rules.h"
#include "bot/tasks/code.h"
#include "bot/tasks/suite_cells.h"
#include "bot/tasks/tasks.h"
#include "core/base/text.h"

namespace perfsheriff::cases {
namespace {

// The share of the budget that is reserved for the profile. If the culprit is a revert, half of the
// rest is reserved for the original change.
constexpr double kShareOfProfile = 0.2;
// The layout test decides whether somebody is blamed, so it may take most of the rest.
constexpr double kShareOfLayoutTest = 0.75;
constexpr std::size_t kMostProfiled = 20;
constexpr std::size_t kLongestReason = 200;

// A case with the id 0 was made at a terminal, and is always printed.
bool will_be_reported(const Config& config, const Case& c) {
  return c.id == 0 || c.filed || deserves_an_issue(config, c);
}

Duration explanation_budget(const Config& config) {
  return config.report.budget.value_or(config.bisect.budget);
}

Duration budget_left(const Config& config, const Case& c) {
  const double share =
      tasks::can_profile(tasks::all_cells_on(config, c.testbed)) ? 1 - kShareOfProfile : 1;
  return share * explanation_budget(config) - c.explanation.spent;
}

// In how many of the matrix's axes two cells differ.
std::size_t axes_apart(const Cell& one, const Cell& other) {
  return static_cast<std::size_t>(std::ranges::count_if(one, [&](const auto& pair) {
    return !other.contains(pair.first) || other.at(pair.first) != pair.second;
  }));
}

// Orders the cells by distance from their suite's worst cell. Its direct neighbours come early,
// because each shows whether one axis matters.
std::vector<SuiteCell> cells_by_relevance(const Config& config, const Case& c) {
  std::vector<SuiteCell> cells = tasks::all_cells_on(config, c.testbed);
  const std::vector<analysis::CaseFinding> findings = analysis::case_findings(c);
  std::map<std::string, const analysis::CaseFinding*> worst;
  for (const analysis::CaseFinding& finding : findings)
    worst.try_emplace(finding.key().suite, &finding);
  std::ranges::stable_sort(cells, {}, [&](const SuiteCell& suite_cell) {
    const auto first = worst.find(suite_cell.workload.suite);
    if (first == worst.end()) return std::pair(std::ssize(findings), std::size_t{0});
    return std::pair(first->second - findings.data(),
                     axes_apart(suite_cell.workload.cell, first->second->key().cell));
  });
  return cells;
}

Task comparison_task(const Config& config, const Case& c, Revision before, Revision after,
                     Duration budget) {
  return {.testbed = c.testbed,
          .budget = budget,
          .cells = cells_by_relevance(config, c),
          .request = CompareRequest{
              .before = std::move(before), .after = std::move(after), .explains = true}};
}

std::optional<Task> matrix_task(const Config& config, const Case& c) {
  return comparison_task(config, c, bracketing_revisions(c).before, bracketing_revisions(c).after,
                         budget_left(config, c) / (c.explanation.reverted ? 2 : 1));
}

std::optional<Task> profile_task(const Config& config, const Case& c) {
  if (!will_be_reported(config, c)) return std::nullopt;
  SeriesFilter filter;
  const std::vector<analysis::CaseFinding> findings =
      analysis::make_case_report(c, config).findings;
  for (const analysis::CaseFinding& finding : findings) {
    // Profile only changes in one direction, since gains and losses would cancel out in one
    // profile.
    const bool alike = finding.own && finding.signal->worse == findings.front().signal->worse &&
                       finding.key().testbed == c.testbed;
    if (alike && analysis::is_speed(finding.signal->series) &&
        analysis::has_moved(finding.figures) && filter.targets.size() < kMostProfiled) {
      filter.targets.push_back({finding.signal->series, finding.signal->threshold});
    }
  }
  std::vector<SuiteCell> cells =
      tasks::narrow_to(tasks::all_cells_on(config, c.testbed), filter.targets);
  if (filter.targets.empty() || !tasks::can_profile(cells)) return std::nullopt;
  return Task{.testbed = c.testbed,
              .budget = kShareOfProfile * explanation_budget(config),
              .cells = std::move(cells),
              .request = ProfileRequest{bracketing_revisions(c).before,
                                        bracketing_revisions(c).after, std::move(filter)}};
}

// Compares the case's benchmarks on the next testbed that runs them and has not been used yet.
std::optional<Task> other_testbed_task(const Config& config, const Case& c) {
  if (c.id == 0 || !deserves_an_issue(config, c)) return std::nullopt;
  for (const TestbedConfig& testbed : config.testbeds) {
    if (std::ranges::count(c.explanation.testbeds, testbed.name) > 0) continue;
    const std::vector<SuiteCell> cells = tasks::nightly_cells_on(config, testbed.name);
    SeriesFilter filter;
    for (const Signal& signal : c.signals) {
      if (!is_own(c, signal) || signal.series.key.testbed != c.testbed) continue;
      Series series = signal.series;
      series.key.testbed = testbed.name;
      const SeriesPolicy policy = policy_for(config, series.key);
      const auto runs_it = [&](const SuiteCell& suite_cell) {
        return is_same_cell(series.key, suite_cell.workload);
      };
      if (!policy.ignore && std::ranges::any_of(cells, runs_it)) {
        filter.targets.push_back({series, policy.threshold});
      }
    }
    if (filter.targets.empty()) continue;
    return Task{.testbed = testbed.name,
                .budget = explanation_budget(config),
                .cells = tasks::narrow_to(cells, filter.targets),
                .request = CompareRequest{bracketing_revisions(c).before,
                                          bracketing_revisions(c).after, filter}};
  }
  return std::nullopt;
}

// The culprit's build, with the culprit's repository at another commit.
Revision moved_to(const Culprit& culprit, const std::string& commit) {
  Revision revision = culprit.after;
  if (culprit.repository.empty()) {
    revision.commit = commit;
    revision.submodules.clear();
  }
  for (std::vector<Pin>* pins : {&revision.companions, &revision.submodules}) {
    for (Pin& pin : *pins) {
      if (pin.name == culprit.repository) pin.commit = commit;
    }
  }
  return revision;
}

std::optional<Task> reverted_change_task(const Config& config, const Case& c) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  const Duration budget = budget_left(config, c);
  if (!reverted || !c.culprit || reverted->parent.empty() || !reverted->effects.empty() ||
      budget <= 0s) {
    return std::nullopt;
  }
  Revision before = moved_to(*c.culprit, reverted->parent);
  Revision after = moved_to(*c.culprit, reverted->commit.sha);
  if (before == after) return std::nullopt;
  return comparison_task(config, c, std::move(before), std::move(after), budget);
}

// "what: detail", with only the detail's first line, which says how a command ended, and its last,
// which is the end of that command's log.
std::string short_reason(std::string_view what, std::string_view detail) {
  const std::vector<std::string_view> lines = split(trim(detail), '\n');
  if (trim(detail).empty()) return std::string(what);
  const std::string_view last = lines.size() > 1 ? first_bytes(lines.back(), kLongestReason) : "";
  return fmt::format("{}: {}{}{}", what, first_bytes(lines.front(), kLongestReason),
                     last.empty() ? "" : " ", last);
}

std::string why_unmeasured(const Workload& workload, const Task& task) {
  if (!task.answer) return short_reason("the runs did not finish", task.failure.message);
  for (const CellFailure& failure : std::get<CompareAnswer>(*task.answer).failures) {
    if (!is_same_cell(failure, workload)) continue;
    return short_reason(failure.at_build                    ? "the build failed"
                        : failure.status == Status::Skipped ? "out of budget"
                        : failure.status == Status::Timeout ? "the run timed out"
                                                            : "the run failed",
                        failure.reason);
  }
  return "no benchmark gave a value";
}

std::vector<UnmeasuredCell> unmeasured_cells(const Case& c, const Task& task) {
  std::set<CellKey> measured;
  for (const Comparison& row : c.whole_suite) {
    if (row.before || row.after) measured.insert(row.series.key.cell_key());
  }
  for (const Signal& signal : c.signals) {
    if (is_own(c, signal)) measured.insert(signal.series.key.cell_key());
  }
  std::vector<UnmeasuredCell> unmeasured;
  for (const SuiteCell& suite_cell : task.cells) {
    const Workload& workload = suite_cell.workload;
    if (measured.contains({task.testbed, workload.suite, workload.cell})) continue;
    unmeasured.push_back({workload.suite, workload.cell, why_unmeasured(workload, task)});
  }
  return unmeasured;
}

// Assigns an unexplained signal to the culprit if the culprit alone causes all of its change.
void attribute_open_signals(Case& c) {
  if (!c.culprit) return;
  std::map<SeriesKey, const Comparison*> moved;
  for (const Comparison& row : c.whole_suite) {
    if (analysis::has_moved(row) && row.change) moved[row.series.key] = &row;
  }
  for (Signal& signal : c.signals) {
    const auto row = moved.find(signal.series.key);
    const bool open =
        signal.cause == SignalCause::Unexplained || signal.cause == SignalCause::Inconclusive;
    if (!open || row == moved.end() || !signal.rerun || !signal.rerun->change ||
        std::abs(*signal.rerun->change - *row->second->change) >= signal.threshold) {
      continue;
    }
    signal.rerun = *row->second;
    signal.worse = row->second->verdict == Verdict::Regressed;
    signal.cause = SignalCause::Commit;
    signal.commit = c.culprit->commits.back().sha;
  }
}

void store_code(Case& c, const Task& task) {
  c.explanation.code = tasks::finding_from(task);
  c.explanation.spent += c.explanation.code.spent;
  c.explanation.awaits_layout_test = false;
}

void store_matrix(Case& c, const Task& task) {
  if (task.answer) {
    const auto& answer = std::get<CompareAnswer>(*task.answer);
    c.whole_suite = answer.rows;
    c.explanation.versions = answer.versions;
    c.explanation.warnings = answer.warnings;
    c.explanation.spent += answer.effort.time;
    if (c.fingerprint.empty()) c.fingerprint = answer.fingerprint;
    attribute_open_signals(c);
  }
  c.explanation.unmeasured = unmeasured_cells(c, task);
  c.explanation.testbeds = {task.testbed};
}

void store_other_testbed(Case& c, const Task& task) {
  c.explanation.testbeds.push_back(task.testbed);
  if (!task.answer) return;
  std::ranges::copy(std::get<CompareAnswer>(*task.answer).rows, std::back_inserter(c.whole_suite));
}

void store_profile(Case& c, const Task& task) {
  const SeriesKey& first = std::get<ProfileRequest>(task.request).filter.targets.front().series.key;
  c.explanation.profiles =
      task.answer
          ? std::get<ProfileAnswer>(*task.answer).differences
          : std::vector<ProfileDifference>{
                {.suite = first.suite, .cell = first.cell, .failure = task.failure.message}};
}

void store_reverted_change(Case& c, const Task& task) {
  Explanation& explanation = c.explanation;
  if (!task.answer || !explanation.reverted) return;
  const auto& answer = std::get<CompareAnswer>(*task.answer);
  explanation.spent += answer.effort.time;
  const auto is_clear = [](const Comparison& row) {
    return analysis::has_moved(row) || row.verdict == Verdict::Unchanged;
  };
  if (std::ranges::any_of(answer.rows, is_clear)) explanation.reverted->effects = answer.rows;
}

// One of the explanation's measurements. To add one, add its ExplainStage and a row below.
struct MeasuringStage {
  ExplainStage stage;
  // The task to run, or nothing to go on to the next stage.
  std::optional<Task> (*plan)(const Config& config, const Case& c);
  // Stores the result of that task, which may have failed.
  void (*store)(Case& c, const Task& task);
  bool repeats = false;  // Whether `plan` is called again after each task.
};

// In the order of ExplainStage.
constexpr std::array kMeasuringStages{
    MeasuringStage{ExplainStage::Code, plan_code_task, store_code},
    MeasuringStage{ExplainStage::Matrix, matrix_task, store_matrix},
    MeasuringStage{ExplainStage::Testbeds, other_testbed_task, store_other_testbed, true},
    MeasuringStage{ExplainStage::Profile, profile_task, store_profile},
    MeasuringStage{ExplainStage::RevertedChange, reverted_change_task, store_reverted_change}};

// The current stage, followed by those that are still to come.
std::span<const MeasuringStage> remaining_stages(const Case& c) {
  return {
      std::ranges::lower_bound(kMeasuringStages, c.explanation.stage, {}, &MeasuringStage::stage),
      kMeasuringStages.end()};
}

}  // namespace

std::optional<Task> plan_code_task(const Config& config, const Case& c) {
  if (!c.culprit && narrowed_version_step(c) == nullptr) return std::nullopt;
  if (!will_be_reported(config, c)) return std::nullopt;
  std::vector<ObservedChange> changes;
  const std::vector<analysis::CaseFinding> findings = analysis::case_findings(c);
  for (const analysis::CaseFinding& finding : findings) {
    const Signal& signal = *finding.signal;
    if (finding.own && signal.worse == findings.front().signal->worse &&
        finding.key().testbed == c.testbed) {
      changes.push_back({signal.series, signal.threshold, finding.figures.change.value_or(0)});
    }
  }
  std::optional<Task> task =
      tasks::make_code_task({.testbed = c.testbed,
                             .budget = kShareOfLayoutTest * budget_left(config, c),
                             .cells = tasks::all_cells_on(config, c.testbed)},
                            bracketing_revisions(c).before, bracketing_revisions(c).after, changes);
  // The layout test decides only whether the bot blames the one commit that it has found.
  if (task && (!has_single_culprit(c) || !c.culprit->named_by.empty())) {
    std::get<CodeRequest>(task->request).tests_layout = false;
  }
  return task;
}

std::optional<Task> next_explaining_task(const Config& config, Case& c) {
  for (const MeasuringStage& one : remaining_stages(c)) {
    c.explanation.stage = one.stage;
    if (std::optional<Task> task = one.plan(config, c)) return task;
  }
  c.explanation.stage = ExplainStage::Done;
  return std::nullopt;
}

void take_explaining_answer(Case& c, const Task& task) {
  std::span<const MeasuringStage> stages = remaining_stages(c);
  if (stages.empty()) return;
  stages.front().store(c, task);
  if (!stages.front().repeats) stages = stages.subspan(1);
  const bool done = stages.empty() || task.state == TaskState::Cancelled;
  c.explanation.stage = done ? ExplainStage::Done : stages.front().stage;
}

bool deserves_an_issue(const Config& config, const Case& c) {
  // A revert is reported even if it is an improvement, since it shows what the original cost.
  const bool is_revert =
      c.explanation.reverted ||
      (has_single_culprit(c) && c.culprit->commits[0].subject.starts_with("Revert "));
  const auto is_harm = [&](const Signal& signal) {
    return signal.worse && (is_own(c, signal) || signal.cause == SignalCause::Unexplained);
  };
  return config.report.improvements || is_revert || std::ranges::any_of(c.signals, is_harm);
}

}  // namespace perfsheriff::cases
