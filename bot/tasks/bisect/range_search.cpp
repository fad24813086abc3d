#include "bot/tasks/bisect/range_search.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "bot/tasks/bisect/evidence.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

using Unbuildable = std::map<Position, std::string>;  // With the reason for each.

// The same search has the same label each time that the task is replayed. The label also names the
// suite, since recipes with the same command share their build keys but can differ in other ways.
std::string label_for(std::span<const SuiteCell> cells, std::span<const std::string> keys,
                      std::span<const SeriesThreshold> targets) {
  std::string text = join(keys, " ");
  for (const auto& [series, threshold] : targets) {
    const SeriesKey& key = series.key;
    text += fmt::format("\n{}\n{}\n{}\n{}\n{}", key.suite, label_of(key.cell), key.name, key.metric,
                        threshold);
  }
  return fmt::format("search {} {}", short_hash(text), cells[0].workload.suite);
}

// Describes an end that does not build or run, which is the usual reason for an inconclusive
// search.
std::optional<std::string> problem_at_ends(const Evidence& evidence, const Unbuildable& unbuildable,
                                           std::span<const Revision> sequence) {
  for (const Position end : {Position{0}, sequence.size() - 1}) {
    const auto broken = unbuildable.find(end);
    if (broken != unbuildable.end()) {
      return fmt::format("{} does not {}: {}", label_of(sequence[end]),
                         is_published(sequence[end]) ? "install" : "build", broken->second);
    }
  }
  for (const Position end : {Position{0}, sequence.size() - 1}) {
    if (const auto failure = evidence.failure_at(end)) {
      return fmt::format("Every run of {} failed: {}", label_of(sequence[end]), *failure);
    }
  }
  return std::nullopt;
}

std::vector<Comparison> rows_of(std::span<const EstimatedChange> changes, Range range,
                                const Evidence& evidence) {
  std::vector<Comparison> rows;
  for (const EstimatedChange& change : changes) {
    rows.push_back(evidence.comparison_of(change, range));
  }
  return rows;
}

std::vector<ChangePoint> make_steps(std::span<const ProvenCulprit> culprits,
                                    const Evidence& evidence) {
  std::vector<ChangePoint> steps;
  for (const ProvenCulprit& culprit : culprits) {
    steps.push_back({.range = culprit.range,
                     .effects = rows_of(culprit.changes, culprit.range, evidence),
                     .confidence = culprit.confidence,
                     .clearest = evidence.comparison_of(culprit.clearest, culprit.range),
                     .runs_to_classify = culprit.runs_to_classify,
                     .known_noise = culprit.known_noise,
                     .at_old_level = culprit.at_old_level,
                     .at_new_level = culprit.at_new_level,
                     .stands = culprit.stands});
  }
  return steps;
}

// `problem` is what is wrong with an end, if anything.
SearchOutcome make_outcome(const SearchVerdict& verdict, const Evidence& evidence,
                           std::span<const SeriesThreshold> metrics, Position last,
                           const std::optional<std::string>& problem) {
  SearchOutcome outcome{.kind = verdict.kind,
                        .reason = verdict.reason,
                        .steps = make_steps(verdict.culprits, evidence),
                        .unexplained = rows_of(verdict.unexplained, {0, last}, evidence),
                        .narrowed = verdict.narrowed,
                        .ends_differ = verdict.ends_differ,
                        .out_of_budget = verdict.out_of_budget,
                        .stopped_early = verdict.stopped_early,
                        .measured_first = evidence.measured_at(0)};
  if (outcome.kind == SearchVerdict::Kind::Inconclusive && !outcome.out_of_budget) {
    outcome.reason = problem.value_or(outcome.reason);
  }
  for (const std::size_t metric : verdict.agreeing) {
    outcome.agreeing.insert(metrics[metric].series.key);
  }
  outcome.ends = evidence.medians_across({0, last});
  for (Comparison& row : outcome.ends) {
    if (outcome.agreeing.contains(row.series.key)) row.verdict = Verdict::Unchanged;
  }
  if (outcome.measured_first.empty() && !problem) {
    const std::set<SeriesKey> at_last = evidence.measured_at(last);
    std::ranges::copy_if(
        metrics, std::back_inserter(outcome.newcomers),
        [&](const SeriesThreshold& target) { return at_last.contains(target.series.key); });
  }
  return outcome;
}

// Whether to find out which builds run identical files. That changes the files' times, which would
// make an incremental build start over.
bool can_pool(const SearchQuery& query) {
  return query.subject.commits.size() > 2 && !query.build_per_run &&
         !query.cells[0].recipe.incremental;
}

// A scheduler chooses a node for each job, though all nodes may share their builds.
bool has_one_machine(const tasks::TaskContext& context) {
  return std::ranges::none_of(context.config().testbeds, [&](const TestbedConfig& testbed) {
    return testbed.name == context.task().testbed &&
           (testbed.ephemeral || testbed.executor != ExecutorKind::Local);
  });
}

// The engine's input, except for the jobs and the unbuildable positions.
Search search_for(const SearchContext& context, const SearchQuery& query,
                  std::span<const std::string> keys, std::span<const SeriesThreshold> metrics) {
  const bool published = is_published(query.sequence.front());
  const Costs costs =
      context.estimate_costs(tasks::narrow_to(query.cells, query.targets), published);
  Search search{.last = keys.size() - 1,
                .confidence = query.confidence,
                .candidate = published ? "version" : "commit",
                .goal = query.goal,
                .known_warm_up = query.build_per_run ? 0 : context.warm_up(),
                .known_change = query.known_change,
                .known_noise = query.build_per_run ? std::nullopt : query.subject.known_noise,
                .may_cut = query.may_cut,
                .weights = query.weights.value_or(std::vector<double>()),
                .build_cost = costs.build.value_or(kUnknownCost),
                .run_cost = costs.run,
                .budget_left = costs.budget_left,
                .one_machine = has_one_machine(context.task_context())};
  for (const SeriesThreshold& target : metrics) {
    search.thresholds.push_back(target.threshold);
    search.better.push_back(target.series.better);
  }
  if (query.build_per_run) {
    for (const SeriesThreshold& target : metrics) {
      const bool varies = query.build_per_run->varying.contains(target.series.key);
      search.least_noise.push_back(varies ? query.build_per_run->noise : 0);
    }
    search.run_cost = search.run_cost * (1 + query.build_per_run->warm_up) + search.build_cost;
    search.build_cost = 0s;
    return search;
  }
  const auto jobs = context.replayed_jobs();
  if (jobs.empty()) return search;
  const bool any_built = std::ranges::any_of(jobs, [](const tasks::FinishedJob& finished) {
    return std::ranges::count(finished.result.builds, Status::Ok, &BuildOutcome::status) > 0;
  });
  const std::vector<std::string>& listed = jobs.back().result.kept_builds;
  const std::set<std::string_view> kept(listed.begin(), listed.end());
  search.keeps_builds = !any_built || !kept.empty();
  for (Position position = 0; position < keys.size(); ++position) {
    if (kept.contains(keys[position])) search.built.insert(position);
  }
  return search;
}

std::string describe_progress(const SearchContext& context, const NextJob& next,
                              const SearchQuery& query) {
  const std::span<const Commit> commits = query.subject.commits;
  std::vector<std::string> parts;
  if (!query.subject.purpose.empty()) parts.push_back(query.subject.purpose);
  const bool published = is_published(query.sequence.front());
  if (published || !commits.empty()) {
    const auto name_at = [&](Position position) {
      return published ? query.sequence[position].version : short_sha(commits[position].sha);
    };
    std::size_t left = 0;
    std::vector<std::string> ranges;
    for (const Range& range : next.narrowed) {
      left += range.candidates();
      ranges.push_back(name_at(range.good) + ".." + name_at(range.bad));
    }
    parts.push_back(
        fmt::format("{} of {} left ({})", left,
                    pluralize(query.sequence.size() - 1, published ? "version" : "commit"),
                    join(ranges, ", ")));
  }
  if (context.task_context().jobs().empty()) return join(parts, "; ");
  const Effort effort = context.task_context().effort();
  parts.push_back(
      fmt::format("{}{} and {} so far", pluralize(static_cast<std::size_t>(effort.builds), "build"),
                  effort.failed_builds > 0 ? fmt::format(" ({} failed)", effort.failed_builds) : "",
                  pluralize(static_cast<std::size_t>(effort.runs), "run")));
  const tasks::FinishedJob& latest = context.task_context().jobs().back();
  for (const BuildOutcome& build : latest.result.builds) {
    if (build.status == Status::Ok) continue;
    parts.push_back(label_of(latest.job.builds.at(build.build).revision) + " did not build");
  }
  if (next.cost_left && context.estimate_costs(query.cells, published).build) {
    parts.push_back(
        fmt::format("about {} to narrow this change down", format_duration(*next.cost_left)));
  }
  return join(parts, "; ");
}

PlannedJob job_from(const SearchContext& context, const NextJob& next, const SearchQuery& query) {
  std::vector<Revision> revisions;
  revisions.reserve(next.positions.size());
  for (const Position position : next.positions) {
    Revision& revision = revisions.emplace_back(query.sequence[position]);
    if (query.build_per_run) {
      revision.copy = fmt::format("{} job {}", context.task_context().batch(),
                                  context.task_context().jobs().size());
    }
  }
  const int rounds = query.build_per_run ? 1 + query.build_per_run->warm_up : next.rounds;
  Job job = tasks::job_for(tasks::narrow_to(query.cells, query.targets), revisions, rounds);
  job.never_repeats = next.only_ages;
  return {.job = std::move(job), .progress = describe_progress(context, next, query)};
}

Unbuildable unbuildable_in(SearchContext& context, const SearchQuery& query,
                           std::span<const std::string> keys,
                           std::span<const tasks::FinishedJob* const> jobs) {
  Unbuildable unbuildable;
  if (!query.build_per_run) {
    const BuildLog& log = context.log_of(query.cells[0].recipe);
    for (Position position = 0; position < keys.size(); ++position) {
      if (const auto* failure = log.failure(keys[position])) {
        unbuildable[position] = failure->reason;
      }
    }
    return unbuildable;
  }
  // The engine requests a build again if it did not run, so a second failure marks it unbuildable.
  std::set<Position> built;
  std::set<Position> failed;
  for (const tasks::FinishedJob* finished : jobs) {
    for (const BuildOutcome& outcome : finished->result.builds) {
      Build build = finished->job.builds.at(outcome.build);
      build.revision.copy.clear();
      const auto position =
          static_cast<Position>(std::ranges::find(keys, key_of(build)) - keys.begin());
      if (outcome.status == Status::Ok) {
        built.insert(position);
      } else if (!failed.insert(position).second && !built.contains(position)) {
        unbuildable[position] = outcome.reason;
      }
    }
  }
  return unbuildable;
}

SearchState decide_on(SearchContext& context, const SearchQuery& query,
                      std::span<const std::string> keys,
                      std::span<const tasks::FinishedJob* const> jobs,
                      const Unbuildable& unbuildable) {
  SearchState state{.metrics = query.targets};
  std::vector<SeriesThreshold>& metrics = state.metrics;
  if (metrics.empty())
    metrics = targets_seen(context.task_context(), context.request().filter, jobs);
  if (metrics.empty()) {
    // Until a run has reported a series, use a placeholder, which can fail but has no value.
    const Workload& workload = query.cells[0].workload;
    metrics.push_back(
        {{.key = {.suite = workload.suite, .cell = workload.cell}}, context.config().threshold});
  }
  const Evidence evidence(keys, metrics, jobs,
                          query.build_per_run ? Evidence::Copies::Any : Evidence::Copies::Exact);
  state.tried = evidence.tried();
  Search search = search_for(context, query, keys, metrics);
  search.jobs = evidence.jobs();
  for (const auto& [position, reason] : unbuildable) {
    state.tried.insert(position);
    search.unbuildable.insert(position);
    search.built.erase(position);
  }

  Decision decision = decide(search);
  if (auto* next = std::get_if<NextJob>(&decision)) {
    // A step with several candidates is not final: commits that failed to build are retried only at
    // the end.
    std::erase_if(next->proven,
                  [](const ProvenCulprit& one) { return one.range.candidates() > 1; });
    state.outcome.steps = make_steps(next->proven, evidence);
    state.outcome.ends = evidence.medians_across({0, search.last});
    state.warm_up = next->warm_up;
    state.next = job_from(context, *next, query);
    state.next_positions = next->positions;
    const auto is_new = [&](Position position) { return !state.tried.contains(position); };
    state.next->job.hashes_reads = can_pool(query) && std::ranges::any_of(next->positions, is_new);
    return state;
  }
  const auto& verdict = std::get<SearchVerdict>(decision);
  state.outcome = make_outcome(verdict, evidence, metrics, search.last,
                               problem_at_ends(evidence, unbuildable, query.sequence));
  state.warm_up = verdict.warm_up;
  state.never_warm = verdict.never_warm;
  state.cuts = verdict.cuts;
  state.largest_change = verdict.largest_change;
  return state;
}

// Most failed builds are simply skipped. The first and the last in each range that the verdict
// names are retried, since they set its limits.
void retry_failures_at_edges(SearchContext& context, const SearchQuery& query,
                             const SearchOutcome& outcome, const Unbuildable& unbuildable) {
  std::vector<Range> ranges = outcome.narrowed;
  for (const ChangePoint& step : outcome.steps) ranges.push_back(step.range);
  std::vector<Revision> failed;
  for (const Range& range : ranges) {
    const auto first = unbuildable.lower_bound(range.good);
    const auto end = unbuildable.upper_bound(range.bad);
    if (first == end) continue;
    failed.push_back(query.sequence[first->first]);
    if (std::prev(end) != first) failed.push_back(query.sequence[std::prev(end)->first]);
  }
  context.retry(query.cells, std::move(failed));
}

}  // namespace

SearchState locate(SearchContext& context, const SearchQuery& query) {
  std::vector<std::string> keys;
  for (Revision revision : query.sequence) {
    if (query.build_per_run) revision.copy.clear();
    keys.push_back(key_of({query.cells[0].recipe, std::move(revision)}));
  }
  const std::string label = label_for(query.cells, keys, query.targets) +
                            (query.build_per_run ? ", a build for each run" : "");
  std::vector<const tasks::FinishedJob*> jobs = context.replay(label);
  const Unbuildable unbuildable = unbuildable_in(context, query, keys, jobs);
  const std::string question = fmt::format("{} {} {} {}", label, jobs.size(), unbuildable.size(),
                                           static_cast<int>(query.goal));
  tasks::Memo* memo = context.task_context().memo();
  if (memo != nullptr && memo->contains(question)) {
    return std::any_cast<SearchState>(memo->at(question));
  }

  if (const std::optional<RunOutage> outage = drop_outages(jobs)) {
    const std::string reason =
        fmt::format("{} ran before, and fails now: {}", label_of(outage->control),
                    replace_all(outage->reason, "\n", " "));
    context.task_context().delay(delay_after(static_cast<std::size_t>(outage->tries), reason));
    context.submit(
        {label,
         tasks::job_for(tasks::narrow_to(query.cells, query.targets), {&outage->control, 1}, 1),
         "waiting for an outage to end: " + reason});
  }
  SearchState state = decide_on(context, query, keys, jobs, unbuildable);
  state.label = label;
  if (state.next) {
    state.next->label = label;
    return state;
  }
  if (!query.build_per_run) retry_failures_at_edges(context, query, state.outcome, unbuildable);
  if (memo != nullptr && !state.outcome.out_of_budget) memo->emplace(question, state);
  return state;
}

void learn_from(SearchContext& context, const SearchQuery& query, const SearchState& state) {
  const std::span<const Commit> commits = query.subject.commits;
  std::vector<Probe> tried;
  tried.reserve(state.tried.size());
  for (const Position position : state.tried) {
    tried.push_back({query.sequence[position], commits.empty() ? "" : commits[position].subject});
  }
  context.learn(tried, query.subject.leads_to, state.metrics.front().series, state.warm_up);
}

bool has_any_series(SearchContext& context, std::span<const SuiteCell> cells,
                    const Revision& revision, std::span<const SeriesThreshold> targets) {
  const std::array keys{key_of({cells[0].recipe, revision})};
  const std::string label = label_for(cells, keys, targets);
  const std::vector<const tasks::FinishedJob*> jobs = context.replay(label);
  if (!jobs.empty()) return !Evidence(keys, targets, jobs).measured_at(0).empty();
  if (context.estimate_costs(cells, is_published(revision)).budget_left <= 0s) return false;
  context.task_context().report("seeking the first build that has the benchmark: trying " +
                                label_of(revision));
  context.task_context().run(label,
                             tasks::job_for(tasks::narrow_to(cells, targets), {&revision, 1}, 1));
  throw tasks::Waiting{};
}

}  // namespace perfsheriff::bisection
