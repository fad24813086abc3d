#include "bot/cli/run_task.h"

#include <algorithm>
#include <optional>
#include <set>

#include "bot/analysis/case_report.h"
#include "bot/analysis/impact.h"
#include "bot/cases/bisect.h"
#include "bot/cases/explain.h"
#include "bot/daemon/foreground.h"
#include "bot/report/bisection.h"
#include "bot/report/comparison.h"
#include "bot/report/rows.h"
#include "bot/sources/git/git_source.h"
#include "bot/tasks/suite_cells.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::cli {

Answer run_task(const Config& config, const Task& task) {
  return answer_or_throw(run_task_to_end(config, task));
}

Task run_task_to_end(const Config& config, const Task& task) {
  std::set<std::string> shown;
  return daemon::run_and_wait(config, task, [&](const Task& current) {
    for (const Culprit& culprit : current.found) {
      if (!shown.insert(culprit.commits.back().sha).second) continue;
      fmt::print(stderr, "\n{}The search goes on for other changes.\n\n",
                 redact(report::culprit_text(culprit)));
    }
    fmt::print(stderr, "{}\n", printable(redact(current.progress)));
  });
}

Answer answer_or_throw(Task ended) {
  if (ended.answer) return *std::move(ended.answer);
  throw ended.failure.to_error();
}

std::optional<std::string> unfit_machine_reason(const Task& ended) {
  if (ended.failure.kind != Error::Kind::UnfitMachine) return std::nullopt;
  return ended.failure.message;
}

namespace {

constexpr std::size_t kMostProfiled = 20;

double threshold_for_series(const Config& config, const SeriesFilter& filter,
                            const Series& series) {
  return tasks::threshold_in(filter, config, series.key).value_or(config.threshold);
}

// Builds the case that the daemon would have for this cause, so that its issue can be rendered.
Case make_unsaved_case(const Config& config, const Task& bisect, const Bisection& bisection,
                       const cases::Cause& cause) {
  const auto& request = std::get<BisectRequest>(bisect.request);
  std::vector<Signal> signals;
  for (const Comparison& effect : cases::effects_of(cause)) {
    signals.push_back({.series = effect.series,
                       .threshold = threshold_for_series(config, request.filter, effect.series)});
  }
  Case c{.state = CaseState::Open,
         .testbed = bisect.testbed,
         .base = {.revision = request.good},
         .affected = {.revision = request.bad},
         .signals = cases::signals_of(cause, signals),
         .bisection = bisection};
  cases::assign_cause(c, cause);
  if (!c.culprit) c.reason = c.bisection->reason;
  return c;
}

void add_reverted_commit(const Config& config, Case& c) {
  if (!has_single_culprit(c)) return;
  const Culprit& culprit = *c.culprit;
  const auto [original, parent] = sources::find_reverted(
      config, {culprit.commits[0].sha, culprit.repository, culprit.repository_url});
  if (original) c.explanation.reverted = Reverted{.commit = *original, .parent = parent};
}

}  // namespace

std::vector<report::IssueText> explain_bisection(Config config, const Task& bisect,
                                                 const Bisection& bisection, bool only_stored) {
  config.bisect.budget = bisect.budget;
  const SeriesFilter& filter = std::get<BisectRequest>(bisect.request).filter;
  std::vector<report::IssueText> issues;
  for (const cases::Cause& cause : cases::causes_of(bisection)) {
    Case c = make_unsaved_case(config, bisect, bisection, cause);
    add_reverted_commit(config, c);
    while (std::optional<Task> task = cases::next_explaining_task(config, c)) {
      task->priority = bisect.priority;
      if (auto* compare = std::get_if<CompareRequest>(&task->request)) {
        compare->filter.threshold = filter.threshold;
      }
      // An explanation that was interrupted is resumed, even with `only_stored`.
      only_stored = only_stored && !daemon::is_in_progress(config, *task);
      const std::optional<Task> stored =
          only_stored ? daemon::find_completed_task(config, *task) : std::nullopt;
      if (only_stored && !stored) {
        log::info("not all of its explanation is stored. With --again, that is measured too");
        break;
      }
      if (!stored) log::info("to explain it: {}", label_of(task->request));
      cases::take_explaining_answer(c, stored ? *stored : run_task_to_end(config, *task));
    }
    issues.push_back(report::render_issue(c, config));
  }
  return issues;
}

std::vector<ProfileDifference> profile_changes(const Config& config, const Task& compare,
                                               const std::vector<Comparison>& rows) {
  const auto& compared = std::get<CompareRequest>(compare.request);
  ProfileRequest request{compared.before, compared.after};
  for (const Comparison* row : analysis::worst_first(rows)) {
    if (request.filter.targets.size() == kMostProfiled) break;
    if (!analysis::has_moved(*row) || !analysis::is_speed(row->series)) continue;
    request.filter.targets.push_back(
        {row->series, threshold_for_series(config, compared.filter, row->series)});
  }
  Task task = compare;
  task.cells = tasks::narrow_to(compare.cells, request.filter.targets);
  task.request = request;
  if (request.filter.targets.empty() || !tasks::can_profile(task.cells)) return {};
  log::info("to explain it: {}", label_of(task.request));
  const Task ended = run_task_to_end(config, task);
  if (ended.answer) return std::get<ProfileAnswer>(*ended.answer).differences;
  log::warning("there is no profile: {}", ended.failure.message);
  return {};
}

}  // namespace perfsheriff::cli
