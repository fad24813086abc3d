#include "bot/tasks/bisect/searcher.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bot/tasks/benches.h"
#include "bot/tasks/bisect/evidence.h"
#include "core/base/hash.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// Until one is measured. It is small, so that no budget rules out the job that measures it.
constexpr Duration kUnknownCost = 1ms;

struct Tally {
  Duration time{0};
  int count = 0;

  Duration mean() const { return count > 0 ? std::max(time / count, kUnknownCost) : kUnknownCost; }
};

// The same search has the same label each time that the task is replayed.
std::string label_for(std::span<const std::string> keys, std::span<const Target> targets) {
  std::string text = join(keys, " ");
  for (const auto& [series, threshold] : targets) {
    const SeriesKey& key = series.key;
    text += fmt::format("\n{}\n{}\n{}\n{}\n{}", key.suite, label_of(key.cell), key.name, key.metric,
                        threshold);
  }
  return "search " + short_hash(text);
}

// Recipes with one command can still differ, as in their time limit, and then share their builds.
std::string label_for(std::span<const Bench> benches) { return " " + benches[0].workload.suite; }

// The usual reason why nothing can be said is a command that does not work.
std::optional<std::string> trouble_at_ends(const Evidence& evidence,
                                           std::span<const Revision> line) {
  for (const Position end : {Position{0}, line.size() - 1}) {
    const auto broken = evidence.unbuildable().find(end);
    if (broken != evidence.unbuildable().end()) {
      return fmt::format("{} does not {}: {}", label_of(line[end]),
                         is_published(line[end]) ? "install" : "build", broken->second);
    }
  }
  for (const Position end : {Position{0}, line.size() - 1}) {
    if (const auto failure = evidence.failure_at(end)) {
      return fmt::format("Every run of {} failed: {}", label_of(line[end]), *failure);
    }
  }
  return std::nullopt;
}

Outcome outcome_of(const Verdict& verdict, const Evidence& evidence,
                   std::span<const Revision> line) {
  const auto compare = [&](std::span<const Change> changes, Range range) {
    std::vector<Comparison> rows;
    for (const Change& change : changes) rows.push_back(evidence.comparison_of(change, range));
    return rows;
  };
  Outcome outcome{.kind = verdict.kind,
                  .reason = verdict.reason,
                  .unexplained = compare(verdict.unexplained, {0, line.size() - 1}),
                  .narrowed = verdict.narrowed,
                  .out_of_budget = verdict.out_of_budget,
                  .measured_first = evidence.measured_at(0)};
  for (const auto& [range, changes, confidence] : verdict.culprits) {
    outcome.steps.push_back({range, compare(changes, range), confidence});
  }
  if (outcome.kind == Verdict::Kind::Inconclusive && !outcome.out_of_budget) {
    outcome.reason = trouble_at_ends(evidence, line).value_or(outcome.reason);
  }
  return outcome;
}

std::optional<Series> leading_series(const Bisection& result) {
  if (!result.culprits.empty()) return result.culprits[0].effects[0].series;
  if (!result.version_steps.empty()) return result.version_steps[0].effects[0].series;
  if (!result.benchmark_changes.empty()) return result.benchmark_changes[0].effects[0].series;
  if (!result.unexplained.empty()) return result.unexplained[0].series;
  return std::nullopt;
}

// A scheduler chooses a node for each job, though all nodes may share their builds.
bool has_one_machine(const Desk& desk) {
  return std::ranges::none_of(desk.config().testbeds, [&](const TestbedConfig& testbed) {
    return testbed.name == desk.task().testbed &&
           (testbed.ephemeral || testbed.executor != ExecutorKind::Local);
  });
}

}  // namespace

std::vector<const FinishedJob*> Searcher::replay(const std::string& label) {
  std::vector<const FinishedJob*> jobs;
  for (std::size_t index = 0; index < desk_.jobs().size(); ++index) {
    if (desk_.jobs()[index].label != label) continue;
    jobs.push_back(&desk_.jobs()[index]);
    replayed_ = std::max(replayed_, index + 1);
  }
  return jobs;
}

// The costs, the budget and the builds at hand.
Search Searcher::search_so_far(std::span<const Bench> benches, std::span<const std::string> keys,
                               bool published) const {
  const auto jobs = std::span(desk_.jobs()).first(replayed_);
  Duration spent{0};
  Tally builds;
  std::map<std::pair<std::string, Cell>, Tally> runs;
  bool any_built = false;
  for (const auto& [label, job, result] : jobs) {
    for (const BuildOutcome& build : result.builds) {
      const Duration time =
          request_.build_cost ? *request_.build_cost * build.started : build.duration;
      spent += time;
      any_built |= build.status == Status::Ok;
      const auto& [recipe, revision] = job.builds.at(build.build);
      const bool alike = recipe == benches[0].recipe && is_published(revision) == published;
      if (alike && build.started > 0 && build.status == Status::Ok) {
        builds = {builds.time + time, builds.count + 1};
      }
    }
    for (const perfsheriff::Run& run : result.runs) {
      const Duration time = request_.run_cost.value_or(run.duration) * run.started;
      spent += time;
      const Workload& workload = job.workloads.at(run.workload);
      Tally& tally = runs[{workload.suite, workload.cell}];
      tally = {tally.time + time, tally.count + 1};
    }
  }

  Search search{.last = keys.size() - 1,
                .confidence = request_.confidence,
                .candidate = published ? "version" : "commit",
                .build_cost = request_.build_cost.value_or(builds.mean()),
                .budget_left = std::max(desk_.task().budget - spent, Duration(0))};
  for (const Bench& bench : benches) {
    const Tally& tally = runs[{bench.workload.suite, bench.workload.cell}];
    search.run_cost += request_.run_cost.value_or(tally.mean());
  }
  search.one_machine = has_one_machine(desk_);
  if (jobs.empty()) return search;
  const std::vector<std::string>& kept = jobs.back().result.kept_builds;
  search.keeps_builds = !any_built || !kept.empty();
  for (Position position = 0; position < keys.size(); ++position) {
    if (std::ranges::count(kept, keys[position]) > 0) search.built.insert(position);
  }
  return search;
}

std::string Searcher::progress_of(const NextJob& next, std::span<const Revision> line,
                                  const Subject& subject) const {
  std::vector<std::string> parts;
  if (!subject.purpose.empty()) parts.push_back(subject.purpose);
  const bool published = is_published(line.front());
  if (published || !subject.commits.empty()) {
    const auto name_at = [&](Position position) {
      return published ? line[position].version : short_sha(subject.commits[position].sha);
    };
    std::size_t left = 0;
    std::vector<std::string> ranges;
    for (const Range& range : next.narrowed) {
      left += range.candidates();
      ranges.push_back(name_at(range.good) + ".." + name_at(range.bad));
    }
    parts.push_back(fmt::format("{} of {} left ({})", left,
                                count_of(line.size() - 1, published ? "version" : "commit"),
                                join(ranges, ", ")));
  }
  if (!desk_.jobs().empty()) {
    const Effort effort = desk_.effort();
    parts.push_back(fmt::format("{} and {} so far",
                                count_of(static_cast<std::size_t>(effort.builds), "build"),
                                count_of(static_cast<std::size_t>(effort.runs), "run")));
    parts.push_back(fmt::format("about {} to go", format_duration(next.cost_left)));
  }
  return join(parts, "; ");
}

void Searcher::leave_trail(const Evidence& evidence, std::span<const Revision> line,
                           const Subject& subject) {
  std::vector<Probe> tried;
  for (const Position position : evidence.tried()) {
    tried.push_back(
        {line[position], subject.commits.empty() ? "" : subject.commits[position].subject});
  }
  trail_.add(tried, subject.leads_to);
}

void Searcher::add_probes(Bisection& result) const {
  if (!first_series_) return;
  result.probed = leading_series(result).value_or(*first_series_);
  result.probes = trail_.probes_of(result.probed, desk_.jobs());
}

Outcome Searcher::search(std::span<const Bench> benches, std::span<const Revision> line,
                         std::span<const Target> targets, const Subject& subject) {
  const std::vector<Bench> narrowed = narrow_to(benches, targets);
  std::vector<std::string> keys;
  for (const Revision& revision : line) keys.push_back(key_of({benches[0].recipe, revision}));
  const std::string label = label_for(keys, targets) + label_for(benches);
  const std::vector<const FinishedJob*> jobs = replay(label);

  std::vector<Target> metrics(targets.begin(), targets.end());
  if (metrics.empty()) metrics = targets_seen(desk_, request_.focus, jobs);
  if (metrics.empty()) {
    // Until a run has named a series, this one stands for them: it can fail, but has no value.
    const Workload& workload = benches[0].workload;
    metrics.push_back(
        {{.key = {.suite = workload.suite, .cell = workload.cell}}, desk_.config().threshold});
  }
  const Evidence evidence(keys, metrics, jobs);

  Search search = search_so_far(narrowed, keys, is_published(line.front()));
  search.jobs = evidence.jobs();
  for (const Target& target : metrics) search.thresholds.push_back(target.threshold);
  for (const auto& [position, reason] : evidence.unbuildable()) {
    search.unbuildable.insert(position);
    search.built.erase(position);
  }

  const Decision decision = decide(search);
  if (const auto* verdict = std::get_if<Verdict>(&decision)) {
    leave_trail(evidence, line, subject);
    if (!first_series_) first_series_ = metrics.front().series;
    Outcome outcome = outcome_of(*verdict, evidence, line);
    for (const std::size_t metric : verdict->agreeing) {
      outcome.agreeing.insert(metrics[metric].series.key);
    }
    if (outcome.measured_first.empty() && !trouble_at_ends(evidence, line)) {
      const std::set<SeriesKey> at_last = evidence.measured_at(search.last);
      std::ranges::copy_if(
          metrics, std::back_inserter(outcome.newcomers),
          [&](const Target& target) { return at_last.contains(target.series.key); });
    }
    return outcome;
  }
  const auto& next = std::get<NextJob>(decision);
  std::vector<Revision> revisions;
  revisions.reserve(next.positions.size());
  for (const Position position : next.positions) revisions.push_back(line[position]);
  desk_.report(progress_of(next, line, subject));
  desk_.run(label, job_for(narrowed, revisions, next.rounds));
  throw Waiting{};
}

bool Searcher::has_any(std::span<const Bench> benches, const Revision& revision,
                       std::span<const Target> targets) {
  const std::array keys{key_of({benches[0].recipe, revision})};
  const std::string label = label_for(keys, targets) + label_for(benches);
  const std::vector<const FinishedJob*> jobs = replay(label);
  if (!jobs.empty()) return !Evidence(keys, targets, jobs).measured_at(0).empty();
  if (search_so_far(benches, keys, is_published(revision)).budget_left <= 0s) return false;
  desk_.report("seeking the first build that has the benchmark: trying " + label_of(revision));
  desk_.run(label, job_for(narrow_to(benches, targets), {&revision, 1}, 1));
  throw Waiting{};
}

void Searcher::install(std::span<const Bench> benches, const Revision& revision) {
  const std::string label = "install " + key_of({benches[0].recipe, revision});
  if (!replay(label).empty()) return;
  desk_.report("installing " + label_of(revision));
  desk_.run(label, job_for(benches, {&revision, 1}, 0));
  throw Waiting{};
}

BuildOutcome Searcher::outcome_of_build(const Build& build) const {
  const std::string key = key_of(build);
  for (const auto& [label, job, result] : desk_.jobs()) {
    for (const BuildOutcome& outcome : result.builds) {
      if (outcome.status == Status::Ok && key_of(job.builds.at(outcome.build)) == key)
        return outcome;
    }
  }
  return {};
}

std::vector<Target> Searcher::targets_of(std::span<const Comparison> effects) const {
  const Focus& focus = request_.focus;
  std::vector<Target> targets;
  for (const Comparison& effect : effects) {
    const Series& series = effect.series;
    const auto given = std::ranges::find(focus.targets, series, &Target::series);
    const std::optional<double> threshold = given != focus.targets.end()
                                                ? given->threshold
                                                : threshold_in(focus, desk_.config(), series.key);
    targets.push_back({series, threshold.value_or(desk_.config().threshold)});
  }
  return targets;
}

std::optional<std::vector<Target>> Searcher::discover(std::span<const Bench> benches,
                                                      std::span<const Revision> ends) {
  const std::string label = "discover" + label_for(benches);
  const std::vector<const FinishedJob*> jobs = replay(label);
  if (jobs.empty()) {
    desk_.report(fmt::format("seeking the benchmarks that match '{}'", request_.focus.tests));
    desk_.run(label, job_for(benches, ends, 1));
    throw Waiting{};
  }
  std::vector<Target> targets = targets_seen(desk_, request_.focus, jobs);
  const auto ended_well = [](const perfsheriff::Run& run) { return run.status == Status::Ok; };
  if (targets.empty() && std::ranges::none_of(jobs[0]->result.runs, ended_well))
    return std::nullopt;
  return targets;
}

}  // namespace perfsheriff::bisection
