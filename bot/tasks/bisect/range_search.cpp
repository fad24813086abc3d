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

// Stands in for a cost until it is measured. It is small, so that no budget rules out the job that
// measures it.
constexpr Duration kUnknownCost = 1ms;

struct CostTotal {
  Duration time{0};
  int count = 0;

  Duration mean() const { return count > 0 ? std::max(time / count, kUnknownCost) : kUnknownCost; }
};

// The same search has the same label each time that the task is replayed.
std::string label_for(std::span<const std::string> keys, std::span<const SeriesThreshold> targets) {
  std::string text = join(keys, " ");
  for (const auto& [series, threshold] : targets) {
    const SeriesKey& key = series.key;
    text += fmt::format("\n{}\n{}\n{}\n{}\n{}", key.suite, label_of(key.cell), key.name, key.metric,
                        threshold);
  }
  return "search " + short_hash(text);
}

// Recipes with the same command share their builds, but can still differ, as in their time limit.
// So the label also names the suite.
std::string label_for(std::span<const SuiteCell> cells) { return " " + cells[0].workload.suite; }

// Describes an end that does not build or run, which is the usual reason for an inconclusive
// search.
std::optional<std::string> problem_at_ends(const Evidence& evidence,
                                           const std::map<Position, std::string>& unbuildable,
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

std::optional<Series> leading_series(const Bisection& result) {
  if (!result.culprits.empty()) return result.culprits[0].effects[0].series;
  if (!result.version_steps.empty()) return result.version_steps[0].effects[0].series;
  if (!result.benchmark_changes.empty()) return result.benchmark_changes[0].effects[0].series;
  if (result.dependency) return result.dependency->effects[0].series;
  if (!result.unexplained.empty()) return result.unexplained[0].series;
  return std::nullopt;
}

// Whether to find out which builds run identical files. That changes the files' times, which would
// make an incremental build start over.
bool can_pool(const SearchQuery& query) {
  return query.subject.commits.size() > 2 && !query.build_per_run &&
         !query.cells[0].recipe.incremental;
}

// A scheduler chooses a node for each job, though all nodes may share their builds.
bool has_one_machine(const TaskContext& context) {
  return std::ranges::none_of(context.config().testbeds, [&](const TestbedConfig& testbed) {
    return testbed.name == context.task().testbed &&
           (testbed.ephemeral || testbed.executor != ExecutorKind::Local);
  });
}

}  // namespace

std::vector<const FinishedJob*> RangeSearch::replay(const std::string& label) {
  std::vector<const FinishedJob*> jobs;
  for (std::size_t index = 0; index < context_.jobs().size(); ++index) {
    if (context_.jobs()[index].label != label) continue;
    jobs.push_back(&context_.jobs()[index]);
    replayed_ = std::max(replayed_, index + 1);
  }
  return jobs;
}

const BuildLog& RangeSearch::log_of(const Recipe& recipe) {
  const auto known = std::ranges::find(logs_, recipe, &BuildLog::recipe);
  if (known != logs_.end()) return *known;
  // A nightly that raised an alarm must have built, even if its build is no longer cached.
  const bool has_built = request_.history && can_vary({recipe, request_.bad});
  return logs_.emplace_back(context_.jobs(), recipe,
                            has_built ? std::optional(request_.bad) : std::nullopt);
}

Costs RangeSearch::estimate_costs(std::span<const SuiteCell> cells, bool published) const {
  Duration spent{0};
  CostTotal builds;
  std::vector<CostTotal> runs(cells.size());
  for (const auto& [label, job, result] : context_.jobs().first(replayed_)) {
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
              .budget_left = std::max(context_.task().budget - spent, Duration(0))};
  if (!costs.build && builds.count > 0) costs.build = builds.mean();
  for (const CostTotal& total : runs) costs.run += request_.run_cost.value_or(total.mean());
  return costs;
}

// The engine's input, except for the jobs and the unbuildable positions.
Search RangeSearch::search_for(const SearchQuery& query, std::span<const std::string> keys,
                               std::span<const SeriesThreshold> metrics) const {
  const bool published = is_published(query.sequence.front());
  const Costs costs = estimate_costs(narrow_to(query.cells, query.targets), published);
  Search search{.last = keys.size() - 1,
                .confidence = query.confidence,
                .candidate = published ? "version" : "commit",
                .goal = query.goal,
                .known_warm_up = query.build_per_run ? 0 : warm_up_,
                .known_change = query.known_change,
                .may_cut = query.may_cut,
                .weights = query.weights.value_or(std::vector<double>()),
                .build_cost = costs.build.value_or(kUnknownCost),
                .run_cost = costs.run,
                .budget_left = costs.budget_left,
                .one_machine = has_one_machine(context_)};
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
  const auto jobs = context_.jobs().first(replayed_);
  if (jobs.empty()) return search;
  const bool any_built = std::ranges::any_of(jobs, [](const FinishedJob& finished) {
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

std::string RangeSearch::describe_progress(const NextJob& next, const SearchQuery& query) const {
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
  if (context_.jobs().empty()) return join(parts, "; ");
  const Effort effort = context_.effort();
  parts.push_back(
      fmt::format("{}{} and {} so far", pluralize(static_cast<std::size_t>(effort.builds), "build"),
                  effort.failed_builds > 0 ? fmt::format(" ({} failed)", effort.failed_builds) : "",
                  pluralize(static_cast<std::size_t>(effort.runs), "run")));
  const FinishedJob& latest = context_.jobs().back();
  for (const BuildOutcome& build : latest.result.builds) {
    if (build.status == Status::Ok) continue;
    parts.push_back(label_of(latest.job.builds.at(build.build).revision) + " did not build");
  }
  if (next.cost_left && estimate_costs(query.cells, published).build) {
    parts.push_back(
        fmt::format("about {} to narrow this change down", format_duration(*next.cost_left)));
  }
  return join(parts, "; ");
}

PlannedJob RangeSearch::job_from(const NextJob& next, const SearchQuery& query) const {
  std::vector<Revision> revisions;
  revisions.reserve(next.positions.size());
  for (const Position position : next.positions) {
    Revision& revision = revisions.emplace_back(query.sequence[position]);
    if (query.build_per_run) {
      revision.copy = fmt::format("{} job {}", context_.batch(), context_.jobs().size());
    }
  }
  const int rounds = query.build_per_run ? 1 + query.build_per_run->warm_up : next.rounds;
  Job job = job_for(narrow_to(query.cells, query.targets), revisions, rounds);
  job.never_repeats = next.only_ages;
  return {.job = std::move(job), .progress = describe_progress(next, query)};
}

RangeSearch::Unbuildable RangeSearch::unbuildable_in(const SearchQuery& query,
                                                     std::span<const std::string> keys,
                                                     std::span<const FinishedJob* const> jobs) {
  Unbuildable unbuildable;
  if (!query.build_per_run) {
    const BuildLog& log = log_of(query.cells[0].recipe);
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
  for (const FinishedJob* finished : jobs) {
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

SearchState RangeSearch::decide_on(const SearchQuery& query, std::span<const std::string> keys,
                                   std::span<const FinishedJob* const> jobs,
                                   const Unbuildable& unbuildable) {
  SearchState state{.metrics = query.targets};
  std::vector<SeriesThreshold>& metrics = state.metrics;
  if (metrics.empty()) metrics = targets_seen(context_, request_.filter, jobs);
  if (metrics.empty()) {
    // Until a run has reported a series, use a placeholder, which can fail but has no value.
    const Workload& workload = query.cells[0].workload;
    metrics.push_back(
        {{.key = {.suite = workload.suite, .cell = workload.cell}}, context_.config().threshold});
  }
  const Evidence evidence(keys, metrics, jobs,
                          query.build_per_run ? Evidence::Copies::Any : Evidence::Copies::Exact);
  state.tried = evidence.tried();
  Search search = search_for(query, keys, metrics);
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
    state.next = job_from(*next, query);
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
  return state;
}

SearchState RangeSearch::locate(const SearchQuery& query) {
  std::vector<std::string> keys;
  for (Revision revision : query.sequence) {
    if (query.build_per_run) revision.copy.clear();
    keys.push_back(key_of({query.cells[0].recipe, std::move(revision)}));
  }
  const std::string label = label_for(keys, query.targets) + label_for(query.cells) +
                            (query.build_per_run ? ", a build for each run" : "");
  std::vector<const FinishedJob*> jobs = replay(label);
  const Unbuildable unbuildable = unbuildable_in(query, keys, jobs);
  const std::string question = fmt::format("{} {} {} {}", label, jobs.size(), unbuildable.size(),
                                           static_cast<int>(query.goal));
  Memo* memo = context_.memo();
  if (memo != nullptr && memo->contains(question)) {
    return std::any_cast<SearchState>(memo->at(question));
  }

  if (const std::optional<RunOutage> outage = drop_outages(jobs)) {
    const std::string reason =
        fmt::format("{} ran before, and fails now: {}", label_of(outage->control),
                    replace_all(outage->reason, "\n", " "));
    context_.delay(delay_after(static_cast<std::size_t>(outage->tries), reason));
    submit({label, job_for(narrow_to(query.cells, query.targets), {&outage->control, 1}, 1),
            "waiting for an outage to end: " + reason});
  }
  SearchState state = decide_on(query, keys, jobs, unbuildable);
  state.label = label;
  if (state.next) {
    state.next->label = label;
    return state;
  }
  if (!query.build_per_run) retry_those_that_matter(query, state.outcome, unbuildable);
  if (memo != nullptr && !state.outcome.out_of_budget) memo->emplace(question, state);
  return state;
}

// Most failed builds are simply skipped. The first and the last in each range that the verdict
// names are retried, since they set its limits.
void RangeSearch::retry_those_that_matter(const SearchQuery& query, const SearchOutcome& outcome,
                                          const Unbuildable& unbuildable) {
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
  retry(query.cells, std::move(failed));
}

void RangeSearch::retry(std::span<const SuiteCell> cells, std::vector<Revision> failed) {
  const BuildLog& log = log_of(cells[0].recipe);
  const auto failure_of = [&](const Revision& one) {
    return log.failure(key_of({log.recipe(), one}));
  };
  std::erase_if(failed, [&](const Revision& one) { return failure_of(one)->confirmed; });
  if (failed.empty()) return;
  replay("retry");
  if (estimate_costs(cells, is_published(failed[0])).budget_left <= 0s) return;
  Job job = job_for(cells, failed, 0);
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

void RangeSearch::submit(PlannedJob planned) {
  const BuildLog& log = log_of(planned.job.builds.at(0).recipe);
  if (log.suspects_an_outage()) build_control(log, std::move(planned.job));
  context_.report(std::move(planned.progress));
  context_.run(std::move(planned.label), std::move(planned.job));
  throw Waiting{};
}

// `job` gives the workloads.
void RangeSearch::build_control(const BuildLog& log, Job job) {
  Revision control = *log.control();
  control.copy = fmt::format("{} job {}", context_.batch(), context_.jobs().size());
  job.builds = {{log.recipe(), control}};
  job.rounds = 0;
  if (const std::vector<std::string>& failures = log.control_failures(); failures.empty()) {
    context_.report("building " + label_of(control) +
                    " again, to tell a broken commit from an outage");
  } else {
    const std::string reason =
        fmt::format("{} built before, and does not now: {}", label_of(control), failures.back());
    context_.delay(delay_after(failures.size(), reason));
    context_.report("waiting for an outage to end: " + replace_all(reason, "\n", " "));
  }
  context_.run(kControlLabel, std::move(job));
  throw Waiting{};
}

void RangeSearch::learn_from(const SearchQuery& query, const SearchState& state) {
  const std::span<const Commit> commits = query.subject.commits;
  std::vector<Probe> tried;
  tried.reserve(state.tried.size());
  for (const Position position : state.tried) {
    tried.push_back({query.sequence[position], commits.empty() ? "" : commits[position].subject});
  }
  probe_log_.add(tried, query.subject.leads_to);
  warm_up_ = std::max(warm_up_, state.warm_up);
  if (!first_series_) first_series_ = state.metrics.front().series;
}

void RangeSearch::add_probes(Bisection& result) const {
  if (!first_series_) return;
  result.probed = leading_series(result).value_or(*first_series_);
  result.probes = probe_log_.probes_of(result.probed, context_.jobs(), warm_up_);
  std::map<SeriesKey, Series> others;
  const auto add = [&](const auto& cause) {
    if (!cause.effects.empty()) others[cause.effects[0].series.key] = cause.effects[0].series;
  };
  std::ranges::for_each(result.culprits, add);
  std::ranges::for_each(result.version_steps, add);
  others.erase(result.probed.key);
  result.also_probed.clear();
  for (const auto& [key, series] : others) {
    result.also_probed.push_back({series, probe_log_.probes_of(series, context_.jobs(), warm_up_)});
  }
}

bool RangeSearch::has_any(std::span<const SuiteCell> cells, const Revision& revision,
                          std::span<const SeriesThreshold> targets) {
  const std::array keys{key_of({cells[0].recipe, revision})};
  const std::string label = label_for(keys, targets) + label_for(cells);
  const std::vector<const FinishedJob*> jobs = replay(label);
  if (!jobs.empty()) return !Evidence(keys, targets, jobs).measured_at(0).empty();
  if (estimate_costs(cells, is_published(revision)).budget_left <= 0s) return false;
  context_.report("seeking the first build that has the benchmark: trying " + label_of(revision));
  context_.run(label, job_for(narrow_to(cells, targets), {&revision, 1}, 1));
  throw Waiting{};
}

void RangeSearch::install(std::span<const SuiteCell> cells, const Revision& revision) {
  const std::string label = "install " + key_of({cells[0].recipe, revision});
  if (!replay(label).empty()) return;
  context_.report("installing " + label_of(revision));
  context_.run(label, job_for(cells, {&revision, 1}, 0));
  throw Waiting{};
}

BuildOutcome RangeSearch::outcome_of_build(const Build& build) {
  const BuildLog::Success* made = log_of(build.recipe).made(key_of(build));
  return made != nullptr ? *made->first : BuildOutcome{};
}

std::vector<SeriesThreshold> RangeSearch::targets_of(std::span<const Comparison> effects) const {
  const SeriesFilter& filter = request_.filter;
  std::vector<SeriesThreshold> targets;
  for (const Comparison& effect : effects) {
    const Series& series = effect.series;
    const auto given = std::ranges::find(filter.targets, series, &SeriesThreshold::series);
    const std::optional<double> threshold =
        given != filter.targets.end()
            ? given->threshold
            : threshold_in(filter, context_.config(), series.key, effect.before);
    targets.push_back({series, threshold.value_or(context_.config().threshold)});
  }
  return targets;
}

std::optional<std::vector<SeriesThreshold>> RangeSearch::discover(std::span<const SuiteCell> cells,
                                                                  std::span<const Revision> ends) {
  const std::string label = "discover" + label_for(cells);
  const std::vector<const FinishedJob*> jobs = replay(label);
  if (jobs.empty()) {
    context_.report(fmt::format("seeking the benchmarks that match '{}'", request_.filter.tests));
    context_.run(label, job_for(cells, ends, 1));
    throw Waiting{};
  }
  std::vector<SeriesThreshold> targets = targets_seen(context_, request_.filter, jobs);
  const auto ended_well = [](const Run& run) { return run.status == Status::Ok; };
  if (targets.empty() && std::ranges::none_of(jobs[0]->result.runs, ended_well)) {
    return std::nullopt;
  }
  return targets;
}

}  // namespace perfsheriff::bisection
