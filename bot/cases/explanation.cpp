#include "bot/cases/explanation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/config/rules.h"
#include "bot/domain/ends.h"
#include "bot/report/explained.h"
#include "bot/tasks/benches.h"
#include "bot/tasks/profile.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Of the budget, kept back from the matrix. A revert's original gets half of the rest.
constexpr double kShareOfProfile = 0.2;
constexpr std::size_t kMostProfiled = 20;
constexpr std::size_t kLongestReason = 200;

Duration budget_of(const Config& config) {
  return config.report.budget.value_or(config.bisect.budget);
}

std::size_t axes_apart(const Cell& one, const Cell& other) {
  return static_cast<std::size_t>(std::ranges::count_if(one, [&](const auto& pair) {
    return !other.contains(pair.first) || other.at(pair.first) != pair.second;
  }));
}

// The cells next to the worst one come first, since each settles whether one axis matters.
std::vector<Bench> benches_by_relevance(const Config& config, const Case& c) {
  std::vector<Bench> benches = every_bench_on(config, c.testbed);
  const std::vector<Finding> findings = findings_of(c);
  std::map<std::string, const Finding*> worst;
  for (const Finding& finding : findings) worst.try_emplace(finding.key().suite, &finding);
  std::ranges::stable_sort(benches, {}, [&](const Bench& bench) {
    const auto lead = worst.find(bench.workload.suite);
    if (lead == worst.end()) return std::pair(std::ssize(findings), std::size_t{0});
    return std::pair(lead->second - findings.data(),
                     axes_apart(bench.workload.cell, lead->second->key().cell));
  });
  return benches;
}

Task comparison_of(const Config& config, const Case& c, Revision before, Revision after,
                   Duration budget) {
  return {.testbed = c.testbed,
          .budget = budget,
          .benches = benches_by_relevance(config, c),
          .request = CompareRequest{
              .before = std::move(before), .after = std::move(after), .explains = true}};
}

std::optional<Task> profile_task(const Config& config, const Case& c) {
  if (c.id != 0 && !c.filed && !deserves_an_issue(config, c)) return std::nullopt;
  Focus focus;
  const std::vector<Finding> findings = explain(c, config).findings;
  for (const Finding& finding : findings) {
    // What gained beside what lost would cancel out in one profile.
    const bool alike = finding.own && finding.signal->worse == findings.front().signal->worse &&
                       finding.key().testbed == c.testbed;
    if (alike && is_speed(finding.signal->series) && has_moved(finding.figures) &&
        focus.targets.size() < kMostProfiled) {
      focus.targets.push_back({finding.signal->series, finding.signal->threshold});
    }
  }
  std::vector<Bench> benches = narrow_to(every_bench_on(config, c.testbed), focus.targets);
  if (focus.targets.empty() || !can_profile(benches)) return std::nullopt;
  return Task{.testbed = c.testbed,
              .budget = kShareOfProfile * budget_of(config),
              .benches = std::move(benches),
              .request = ProfileRequest{ends_of(c).before, ends_of(c).after, std::move(focus)}};
}

Duration budget_left(const Config& config, const Case& c) {
  const double share = can_profile(every_bench_on(config, c.testbed)) ? 1 - kShareOfProfile : 1;
  return share * budget_of(config) - c.explanation.spent;
}

// The case's benchmarks, on a testbed that runs them and has not been asked yet.
std::optional<Task> other_testbed_task(const Config& config, const Case& c) {
  if (c.id == 0 || !deserves_an_issue(config, c)) return std::nullopt;
  for (const TestbedConfig& testbed : config.testbeds) {
    if (std::ranges::count(c.explanation.testbeds, testbed.name) > 0) continue;
    const std::vector<Bench> benches = benches_on(config, testbed.name);
    Focus focus;
    for (const Signal& signal : c.signals) {
      if (!is_own(c, signal) || signal.series.key.testbed != c.testbed) continue;
      Series series = signal.series;
      series.key.testbed = testbed.name;
      const Policy policy = policy_for(config, series.key);
      const auto runs_it = [&](const Bench& bench) {
        return belongs_to(series.key, bench.workload);
      };
      if (!policy.ignore && std::ranges::any_of(benches, runs_it)) {
        focus.targets.push_back({series, policy.threshold});
      }
    }
    if (focus.targets.empty()) continue;
    return Task{.testbed = testbed.name,
                .budget = budget_of(config),
                .benches = narrow_to(benches, focus.targets),
                .request = CompareRequest{ends_of(c).before, ends_of(c).after, focus}};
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

std::optional<Task> original_task(const Config& config, const Case& c) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  const Duration budget = budget_left(config, c);
  if (!reverted || !c.culprit || reverted->parent.empty() || !reverted->effects.empty() ||
      budget <= 0s) {
    return std::nullopt;
  }
  Revision before = moved_to(*c.culprit, reverted->parent);
  Revision after = moved_to(*c.culprit, reverted->commit.sha);
  if (before == after) return std::nullopt;
  return comparison_of(config, c, std::move(before), std::move(after), budget);
}

// The words before the colon stand alone in a table.
std::string reason_of(std::string_view what, std::string_view detail) {
  // How it ended, and the last line of its log.
  const std::vector<std::string_view> lines = split(trim(detail), '\n');
  if (trim(detail).empty()) return std::string(what);
  const std::string_view last = lines.size() > 1 ? head_of(lines.back(), kLongestReason) : "";
  return fmt::format("{}: {}{}{}", what, head_of(lines.front(), kLongestReason),
                     last.empty() ? "" : " ", last);
}

std::string why_unmeasured(const Workload& bench, const Task& task) {
  if (!task.answer) return reason_of("the runs did not finish", task.failure);
  for (const BenchFailure& failure : std::get<CompareAnswer>(*task.answer).failures) {
    if (failure.suite != bench.suite || failure.cell != bench.cell) continue;
    return reason_of(failure.at_build                    ? "the build failed"
                     : failure.status == Status::Skipped ? "out of budget"
                     : failure.status == Status::Timeout ? "the run timed out"
                                                         : "the run failed",
                     failure.reason);
  }
  return "no benchmark gave a value";
}

std::vector<UnmeasuredCell> unmeasured_of(const Case& c, const Task& task) {
  std::set<std::pair<std::string, Cell>> measured;
  for (const Comparison& row : c.whole_suite) {
    if (row.before || row.after) measured.insert({row.series.key.suite, row.series.key.cell});
  }
  for (const Signal& signal : c.signals) {
    if (is_own(c, signal)) measured.insert({signal.series.key.suite, signal.series.key.cell});
  }
  std::vector<UnmeasuredCell> unmeasured;
  for (const Bench& bench : task.benches) {
    const Workload& workload = bench.workload;
    if (measured.contains({workload.suite, workload.cell})) continue;
    unmeasured.push_back({workload.suite, workload.cell, why_unmeasured(workload, task)});
  }
  return unmeasured;
}

// A signal that the search left open is the culprit's if the culprit alone makes all of it.
void attribute_open_signals(Case& c) {
  if (!c.culprit) return;
  std::map<SeriesKey, const Comparison*> moved;
  for (const Comparison& row : c.whole_suite) {
    if (has_moved(row) && row.change) moved[row.series.key] = &row;
  }
  for (Signal& signal : c.signals) {
    const auto row = moved.find(signal.series.key);
    const bool open = signal.cause == Cause::Unexplained || signal.cause == Cause::Inconclusive;
    if (!open || row == moved.end() || !signal.rerun || !signal.rerun->change ||
        std::abs(*signal.rerun->change - *row->second->change) >= signal.threshold) {
      continue;
    }
    signal.rerun = *row->second;
    signal.worse = row->second->verdict == Verdict::Regressed;
    signal.cause = Cause::Commit;
    signal.commit = c.culprit->commits.back().sha;
  }
}

void take_matrix(Case& c, const Task& task) {
  if (task.answer) {
    const auto& answer = std::get<CompareAnswer>(*task.answer);
    c.whole_suite = answer.rows;
    c.explanation.versions = answer.versions;
    c.explanation.warnings = answer.warnings;
    c.explanation.spent += answer.effort.time;
    if (c.fingerprint.empty()) c.fingerprint = answer.fingerprint;
    attribute_open_signals(c);
  }
  c.explanation.unmeasured = unmeasured_of(c, task);
}

void take_original(Explanation& explanation, const Task& task) {
  if (!task.answer || !explanation.reverted) return;
  const auto& answer = std::get<CompareAnswer>(*task.answer);
  explanation.spent += answer.effort.time;
  const auto is_clear = [](const Comparison& row) {
    return has_moved(row) || row.verdict == Verdict::Unchanged;
  };
  if (std::ranges::any_of(answer.rows, is_clear)) explanation.reverted->effects = answer.rows;
}

}  // namespace

std::optional<Task> next_explaining_task(const Config& config, Case& c) {
  ExplainStage& stage = c.explanation.stage;
  if (stage <= ExplainStage::Matrix) {
    stage = ExplainStage::Matrix;
    return comparison_of(config, c, ends_of(c).before, ends_of(c).after,
                         budget_left(config, c) / (c.explanation.reverted ? 2 : 1));
  }
  if (stage == ExplainStage::Testbeds) {
    if (std::optional<Task> task = other_testbed_task(config, c)) return task;
    stage = ExplainStage::Profile;
  }
  if (stage == ExplainStage::Profile) {
    if (std::optional<Task> task = profile_task(config, c)) return task;
    stage = ExplainStage::Original;
  }
  if (stage == ExplainStage::Original) {
    if (std::optional<Task> task = original_task(config, c)) return task;
  }
  stage = ExplainStage::Done;
  return std::nullopt;
}

void take_explaining_answer(Case& c, const Task& task) {
  Explanation& explanation = c.explanation;
  if (const auto* profile = std::get_if<ProfileRequest>(&task.request)) {
    const SeriesKey& lead = profile->focus.targets.front().series.key;
    explanation.profiles =
        task.answer ? std::get<ProfileAnswer>(*task.answer).differences
                    : std::vector<ProfileDifference>{
                          {.suite = lead.suite, .cell = lead.cell, .failure = task.failure}};
    explanation.stage = ExplainStage::Original;
  } else if (explanation.stage == ExplainStage::Original) {
    take_original(explanation, task);
    explanation.stage = ExplainStage::Done;
  } else if (explanation.stage == ExplainStage::Testbeds) {
    explanation.testbeds.push_back(task.testbed);
    if (task.answer) {
      std::ranges::copy(std::get<CompareAnswer>(*task.answer).rows,
                        std::back_inserter(c.whole_suite));
    }
  } else {
    take_matrix(c, task);
    explanation.testbeds = {task.testbed};
    explanation.stage = ExplainStage::Testbeds;
  }
  if (task.state == TaskState::Cancelled) explanation.stage = ExplainStage::Done;
}

bool deserves_an_issue(const Config& config, const Case& c) {
  // A revert that speeds things up shows what the reverted change cost.
  const bool is_revert =
      c.explanation.reverted ||
      (blames_a_commit(c) && c.culprit->commits[0].subject.starts_with("Revert "));
  const auto is_harm = [&](const Signal& signal) {
    return signal.worse && (is_own(c, signal) || signal.cause == Cause::Unexplained);
  };
  return config.report.improvements || is_revert || std::ranges::any_of(c.signals, is_harm);
}

}  // namespace perfsheriff
