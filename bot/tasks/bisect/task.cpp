// The bisect task (see bot/tasks/tasks.h). It searches once for each recipe, and merges the
// findings. Its layers, from the top:
// - versions.h searches published versions, and follows a step into the commits.
// - culprit_refiner.h traces a step into merges, submodules and companions.
// - verified_search.h confirms each step by rebuilding its commits.
// - range_search.h turns the decisions of the engine (bot/analysis/bisect/bisect.h) into jobs.
// - search_context.h submits the jobs, and keeps what all searches share.

#include <algorithm>
#include <array>
#include <set>

#include "bot/tasks/bisect/culprit_refiner.h"
#include "bot/tasks/bisect/versions.h"
#include "bot/tasks/suite_cells.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

using bisection::CommitRange;
using bisection::Findings;
using bisection::SearchContext;

void require_a_range(const CommitRange& range) {
  const MergeBasePaths& fork = range.fork;
  const std::string good = label_of(range.good);
  const std::string bad = label_of(range.bad);
  if (fork.to_bad.empty()) {
    throw bad_input("{} and {} have no common ancestor. {}", good, bad,
                    fork.shallow ? "The clone is shallow: deepen it with `git fetch --unshallow`"
                                 : "Give two commits of one history");
  }
  if (fork.to_bad.size() > 1) return;
  if (fork.to_good.size() > 1) {
    throw bad_input(
        "the ends are in the wrong order: the bad commit {} is an ancestor of the good commit {}. "
        "Swap them: the good one is the older, also when an improvement is sought",
        bad, good);
  }
  if (bisection::companion_moves(range.good, range.bad).empty()) {
    throw bad_input("both ends are the same commit, {}. Give an older one as the good end", good);
  }
}

// Runs one round of both ends, and returns the series that match the filter. Unset if no run gave
// any result.
std::optional<std::vector<SeriesThreshold>> discover(SearchContext& context,
                                                     std::span<const SuiteCell> cells,
                                                     std::span<const Revision> ends) {
  TaskContext& task_context = context.task_context();
  const SeriesFilter& filter = context.request().filter;
  const std::string label = "discover " + cells[0].workload.suite;
  const std::vector<const FinishedJob*> jobs = context.replay(label);
  if (jobs.empty()) {
    task_context.report("seeking the benchmarks that match '" + filter.tests + "'");
    task_context.run(label, job_for(cells, ends, 1));
  }
  std::vector<SeriesThreshold> targets = bisection::targets_seen(task_context, filter, jobs);
  const auto ended_well = [](const Run& run) { return run.status == Status::Ok; };
  if (targets.empty() && std::ranges::none_of(jobs[0]->result.runs, ended_well)) {
    return std::nullopt;
  }
  return targets;
}

// The series to search in these cells. Empty means all that turn up. Unset means that the cells
// have none of those requested.
std::optional<std::vector<SeriesThreshold>> targets_for(SearchContext& context,
                                                        const SeriesFilter& filter,
                                                        std::span<const SuiteCell> cells,
                                                        std::span<const Revision> ends) {
  std::vector<SeriesThreshold> targets;
  if (!filter.targets.empty()) {
    std::ranges::copy_if(
        filter.targets, std::back_inserter(targets),
        [&](const SeriesThreshold& target) { return !narrow_to(cells, {&target, 1}).empty(); });
  } else {
    // One round to learn the matching names saves running all other benchmarks in every job.
    const auto discovered = filter.tests == "*" ? std::nullopt : discover(context, cells, ends);
    if (!discovered) return targets;
    targets = *discovered;
  }
  return targets.empty() ? std::nullopt : std::optional(targets);
}

// Runs one search for each recipe that has a matching series.
template <class Search>
Bisection search_each_recipe(SearchContext& context, const Task& task, const SeriesFilter& filter,
                             std::span<const Revision> ends, Search search) {
  Findings findings;
  bool searched = false;
  for (const std::vector<SuiteCell>& cells : group_by_recipe(task.cells)) {
    if (const auto targets = targets_for(context, filter, cells, ends)) {
      findings.add(search(cells, *targets));
      searched = true;
    }
  }
  if (!searched) {
    throw bad_input("no benchmark matches '{}' at either end. `*` also stands for `/`",
                    printable(filter.tests));
  }
  return findings.result();
}

Bisection bisect_commits(SearchContext& context, const Task& task, const BisectRequest& request) {
  CommitRange range{request.good, request.bad};
  for (Revision* end : {&range.good, &range.bad}) {
    if (is_published(*end)) {
      *end = compiled_instead(context, group_by_recipe(task.cells).at(0), *end);
    }
  }
  range.fork = context.ask(MergeBaseQuestion{{}, range.good.commit, range.bad.commit});
  require_a_range(range);
  Bisection result =
      search_each_recipe(context, task, request.filter, std::array{range.good, range.bad},
                         [&](const auto& cells, const auto& targets) {
                           return search_commits(context, cells, targets, range);
                         });
  result.commits = range.fork.to_good.size() + range.fork.to_bad.size() - 2;
  return result;
}

Bisection bisect_versions(SearchContext& context, const Task& task, const BisectRequest& request) {
  const bisection::BuildSequence sequence = version_sequence(context, request.good, request.bad);
  Bisection result =
      search_each_recipe(context, task, request.filter, std::array{request.good, request.bad},
                         [&](const auto& cells, const auto& targets) {
                           return search_versions(context, cells, targets, sequence);
                         });
  result.versions = sequence.revisions.size() - 1;
  std::set<std::string> counted;
  for (const VersionStep& step : result.version_steps) {
    if (counted.insert(step.after.version).second) result.commits += step.commits.size();
  }
  return result;
}

}  // namespace

Bisection advance_task(TaskContext& task_context, const BisectRequest& request) {
  SearchContext context(task_context, request);
  Bisection result = is_published(request.good) && is_published(request.bad)
                         ? bisect_versions(context, task_context.task(), request)
                         : bisect_commits(context, task_context.task(), request);
  // The largest step had no culprit, so search again for a smaller regression.
  if (result.stopped_early && result.culprits.empty() && result.version_steps.empty()) {
    BisectRequest whole = request;
    whole.first = false;
    return advance_task(task_context, whole);
  }
  result.effort = task_context.effort();
  context.add_probes(result);
  return result;
}

}  // namespace perfsheriff::tasks
