#include "bot/tasks/bisect/search_context.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

struct CostTotal {
  Duration time{0};
  int count = 0;

  Duration mean() const { return count > 0 ? std::max(time / count, kUnknownCost) : kUnknownCost; }
};

std::optional<Series> leading_series(const Bisection& result) {
  if (!result.culprits.empty()) return result.culprits[0].effects[0].series;
  if (!result.version_steps.empty()) return result.version_steps[0].effects[0].series;
  if (!result.benchmark_changes.empty()) return result.benchmark_changes[0].effects[0].series;
  if (result.dependency) return result.dependency->effects[0].series;
  if (!result.unexplained.empty()) return result.unexplained[0].series;
  return std::nullopt;
}

}  // namespace

std::vector<const tasks::FinishedJob*> SearchContext::replay(const std::string& label) {
  std::vector<const tasks::FinishedJob*> jobs;
  for (std::size_t index = 0; index < task_context_.jobs().size(); ++index) {
    if (task_context_.jobs()[index].label != label) continue;
    jobs.push_back(&task_context_.jobs()[index]);
    replayed_ = std::max(replayed_, index + 1);
  }
  return jobs;
}

const BuildLog& SearchContext::log_of(const Recipe& recipe) {
  const auto known = std::ranges::find(logs_, recipe, &BuildLog::recipe);
  if (known != logs_.end()) return *known;
  // A nightly that raised an alarm must have built, even if its build is no longer cached.
  const bool has_built = request_.history && can_vary({recipe, request_.bad});
  return logs_.emplace_back(task_context_.jobs(), recipe,
                            has_built ? std::optional(request_.bad) : std::nullopt);
}

Costs SearchContext::estimate_costs(std::span<const SuiteCell> cells, bool published) const {
  Duration spent{0};
  CostTotal builds;
  std::vector<CostTotal> runs(cells.size());
  for (const auto& [label, job, result] : replayed_jobs()) {
    for (const BuildOutcome& build : result.builds) {
      const Duration time =
          request_.build_cost ? *request_.build_cost * build.started : build.duration;
      spent += time;
      const auto& [recipe, revision] = job.builds.at(build.build);
      if (build.duration > 0s && build.status == Status::Ok && recipe == cells[0].recipe &&
          is_published(revision) == published) {
        builds = {builds.time + time, builds.count + 1};
      }
    }
    for (const Run& run : result.runs) {
      const Duration time = request_.run_cost.value_or(run.duration) * run.started;
      spent += time;
      const Workload& workload = job.workloads.at(run.workload);
      for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        const Workload& own = cells[cell].workload;
        if (own.suite != workload.suite || own.cell != workload.cell) continue;
        runs[cell] = {runs[cell].time + time, runs[cell].count + 1};
      }
    }
  }
  Costs costs{.build = request_.build_cost,
              .budget_left = std::max(task_context_.task().budget - spent, Duration(0))};
  if (!costs.build && builds.count > 0) costs.build = builds.mean();
  for (const CostTotal& total : runs) costs.run += request_.run_cost.value_or(total.mean());
  return costs;
}

BuildOutcome SearchContext::outcome_of_build(const Build& build) {
  const BuildLog::Success* made = log_of(build.recipe).made(key_of(build));
  return made != nullptr ? *made->first : BuildOutcome{};
}

std::vector<SeriesThreshold> SearchContext::targets_of(std::span<const Comparison> effects) const {
  const SeriesFilter& filter = request_.filter;
  std::vector<SeriesThreshold> targets;
  for (const Comparison& effect : effects) {
    const Series& series = effect.series;
    const auto given = std::ranges::find(filter.targets, series, &SeriesThreshold::series);
    const std::optional<double> threshold =
        given != filter.targets.end()
            ? given->threshold
            : tasks::threshold_in(filter, task_context_.config(), series.key, effect.before);
    targets.push_back({series, threshold.value_or(task_context_.config().threshold)});
  }
  return targets;
}

void SearchContext::retry(std::span<const SuiteCell> cells, std::vector<Revision> failed) {
  const BuildLog& log = log_of(cells[0].recipe);
  const auto failure_of = [&](const Revision& one) {
    return log.failure(key_of({log.recipe(), one}));
  };
  std::erase_if(failed, [&](const Revision& one) { return failure_of(one)->confirmed; });
  if (failed.empty()) return;
  replay("retry");
  if (estimate_costs(cells, is_published(failed[0])).budget_left <= 0s) return;
  Job job = tasks::job_for(cells, failed, 0);
  const auto needs_control = [&](const Revision& one) {
    return can_vary({log.recipe(), one}) && !failure_of(one)->another_built_since;
  };
  if (log.control() && std::ranges::any_of(failed, needs_control)) {
    build_control(log, std::move(job));
  }
  std::vector<std::string> names(failed.size());
  std::ranges::transform(failed, names.begin(), [](const Revision& one) { return label_of(one); });
  submit({"retry", std::move(job), "trying again to build " + join(names, ", ")});
}

void SearchContext::submit(PlannedJob planned) {
  const BuildLog& log = log_of(planned.job.builds.at(0).recipe);
  if (log.suspects_an_outage()) build_control(log, std::move(planned.job));
  task_context_.report(std::move(planned.progress));
  task_context_.run(std::move(planned.label), std::move(planned.job));
}

// `job` gives the workloads.
void SearchContext::build_control(const BuildLog& log, Job job) {
  Revision control = *log.control();
  control.copy = fmt::format("{} job {}", task_context_.batch(), task_context_.jobs().size());
  job.builds = {{log.recipe(), control}};
  job.rounds = 0;
  if (const std::vector<std::string>& failures = log.control_failures(); failures.empty()) {
    task_context_.report("building " + label_of(control) +
                         " again, to tell a broken commit from an outage");
  } else {
    const std::string reason =
        fmt::format("{} built before, and does not now: {}", label_of(control), failures.back());
    task_context_.delay(delay_after(failures.size(), reason));
    task_context_.report("waiting for an outage to end: " + replace_all(reason, "\n", " "));
  }
  task_context_.run(kControlLabel, std::move(job));
}

void SearchContext::learn(std::span<const Probe> tried, const std::optional<Revision>& leads_to,
                          const Series& series, int warm_up) {
  probe_log_.add(tried, leads_to);
  warm_up_ = std::max(warm_up_, warm_up);
  if (!first_series_) first_series_ = series;
}

void SearchContext::add_probes(Bisection& result) const {
  if (!first_series_) return;
  result.probed = leading_series(result).value_or(*first_series_);
  result.probes = probe_log_.probes_of(result.probed, task_context_.jobs(), warm_up_);
  std::map<SeriesKey, Series> others;
  const auto add = [&](const auto& cause) {
    if (!cause.effects.empty()) others[cause.effects[0].series.key] = cause.effects[0].series;
  };
  std::ranges::for_each(result.culprits, add);
  std::ranges::for_each(result.version_steps, add);
  others.erase(result.probed.key);
  result.also_probed.clear();
  for (const auto& [key, series] : others) {
    result.also_probed.push_back(
        {series, probe_log_.probes_of(series, task_context_.jobs(), warm_up_)});
  }
}

}  // namespace perfsheriff::bisection
