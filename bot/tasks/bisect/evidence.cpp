#include "bot/tasks/bisect/evidence.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>

#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"
#include "bot/model/derived_series.h"
#include "bot/tasks/suite_cells.h"
#include "core/model/units.h"

namespace perfsheriff::bisection {
namespace {

Observation::Kind kind_of(Status status) {
  switch (status) {
    case Status::Ok:
      return Observation::Kind::Value;
    case Status::Failed:
      return Observation::Kind::Failed;
    case Status::Timeout:
      return Observation::Kind::Timeout;
    case Status::Skipped:
      break;
  }
  return Observation::Kind::Absent;
}

bool is_constant(std::span<const Observation> observations) {
  return observations.size() > 1 &&
         std::ranges::all_of(observations, [&](const Observation& observation) {
           return observation.kind == Observation::Kind::Value &&
                  observation.value == observations[0].value;
         });
}

// A version is the same build whether or not its commit is known yet, and all copies count as one.
std::string probe_key(Revision revision) {
  revision.copy.clear();
  return key_of({{}, std::move(revision)});
}

std::optional<double> value_in(const Results& results, const Series& series) {
  const auto found = std::ranges::find_if(results.measurements, [&](const Measurement& one) {
    return one.name == series.key.name && one.metric == series.key.metric &&
           one.unit == series.unit;
  });
  return found == results.measurements.end() ? std::nullopt : found->value;
}

}  // namespace

std::vector<SeriesThreshold> targets_seen(const tasks::TaskContext& context,
                                          const SeriesFilter& filter,
                                          std::span<const tasks::FinishedJob* const> jobs) {
  std::vector<SeriesThreshold> targets;
  std::set<SeriesKey> seen;
  std::map<SeriesKey, std::size_t> places;  // In `targets`.
  for (const tasks::FinishedJob* finished : jobs) {
    for (const Run& run : finished->result.runs) {
      const Workload& workload = finished->job.workloads.at(run.workload);
      for (const Measurement& measurement : run.results.measurements) {
        const SeriesKey key{context.task().testbed, workload.suite, workload.cell, measurement.name,
                            measurement.metric};
        if (!measurement.value || (!seen.insert(key).second && !usage_of(key))) continue;
        const auto threshold =
            tasks::threshold_in(filter, context.config(), key, measurement.value);
        if (!threshold) continue;
        const auto [place, is_new] = places.try_emplace(key, targets.size());
        if (is_new) {
          targets.push_back(
              {tasks::series_of(context.config(), key.testbed, workload, measurement)});
        }
        // The least change of one of the runner's own series is a share of its lowest level.
        targets[place->second].threshold = std::max(targets[place->second].threshold, *threshold);
      }
    }
  }
  return targets;
}

Evidence::Evidence(std::span<const std::string> keys, std::span<const SeriesThreshold> targets,
                   std::span<const tasks::FinishedJob* const> jobs, Copies copies)
    : targets_(targets) {
  for (const tasks::FinishedJob* finished : jobs) {
    std::vector<Position> positions;
    for (Build build : finished->job.builds) {
      if (copies == Copies::Any) build.revision.copy.clear();
      const auto key = std::ranges::find(keys, key_of(build));
      positions.push_back(static_cast<Position>(key - keys.begin()));
    }
    add(*finished, positions, copies);
  }
  ignore_absent_benchmarks();
}

// One run for the engine is one round of one build, which has a process for each workload.
void Evidence::add(const tasks::FinishedJob& finished, std::span<const Position> positions,
                   Copies copies) {
  std::map<int, ObservedRound> rounds;
  for (const Run& run : finished.result.runs) {
    if (copies == Copies::Any && run.round + 1 < finished.job.rounds) continue;
    const Position position = positions[run.build];
    const int age = copies == Copies::Any ? 0 : run.earlier_runs;
    const Process process{&run, &finished.job.workloads.at(run.workload)};
    processes_[position].push_back(process);
    ObservedRound& round = rounds[run.round];
    auto merged = std::ranges::find(round, position, &ObservedRun::position);
    if (merged == round.end()) {
      merged = round.insert(merged, {position, std::vector<Observation>(targets_.size()), age});
      merged->files_read = 0;
    }
    // The hashes are summed, since the workloads run in any order.
    if (run.files_read.empty() || run.status != Status::Ok) merged->files_read.reset();
    if (merged->files_read) {
      *merged->files_read +=
          std::hash<std::string>()(std::to_string(run.workload) + run.files_read);
    }
    if (copies == Copies::Exact && age <= merged->age) {  // Use the youngest workload's age.
      merged->age = age;
      merged->starts = run.started;
    }
    read(process, merged->observations);
  }
  JobEvidence& job = jobs_.emplace_back();
  for (auto& [number, round] : rounds) job.rounds.push_back(std::move(round));
}

void Evidence::read(const Process& process, std::vector<Observation>& observations) const {
  const auto& [run, workload] = process;
  std::map<std::pair<std::string_view, std::string_view>, const Measurement*> by_name;
  for (const Measurement& measurement : run->results.measurements) {
    by_name[{measurement.name, measurement.metric}] = &measurement;
  }
  for (std::size_t metric = 0; metric < targets_.size(); ++metric) {
    const Series& series = targets_[metric].series;
    if (!is_same_cell(series.key, *workload)) continue;
    Observation& observation = observations[metric];
    const auto found = by_name.find({series.key.name, series.key.metric});
    if (found == by_name.end()) {
      if (run->status != Status::Ok) observation.kind = kind_of(run->status);
    } else if (const Measurement& said = *found->second; !said.value || said.unit == series.unit) {
      observation = {kind_of(said.status), said.value};
      // Some harnesses print -1 for an error.
      if (series.unit == kSeconds && said.value && *said.value < 0) {
        observation = {Observation::Kind::Failed};
      }
    }
    if (observation.kind == Observation::Kind::Timeout && workload->format == "wall") {
      observation.value = workload->timeout.count();
    }
  }
}

// A crash does not count against a benchmark that the build's other runs show to be absent there.
void Evidence::ignore_absent_benchmarks() {
  std::set<std::pair<Position, std::size_t>> absent;
  const auto for_each_observation = [&](const auto& visit) {
    for (JobEvidence& job : jobs_) {
      for (ObservedRun& run : job.rounds | std::views::join) {
        for (std::size_t metric = 0; metric < run.observations.size(); ++metric) {
          visit(std::pair(run.position, metric), run.observations[metric]);
        }
      }
    }
  };
  for_each_observation([&](const auto& place, const Observation& observation) {
    if (observation.kind == Observation::Kind::Absent) absent.insert(place);
  });
  for_each_observation([&](const auto& place, Observation& observation) {
    if (observation.kind != Observation::Kind::Value && absent.contains(place)) observation = {};
  });
}

std::vector<Observation> Evidence::observations_at(Position position, std::size_t metric) const {
  std::vector<Observation> observations;
  for (const JobEvidence& job : jobs_) {
    for (const ObservedRun& run : job.rounds | std::views::join) {
      if (run.position == position) observations.push_back(run.observations[metric]);
    }
  }
  return observations;
}

std::set<Position> Evidence::tried() const {
  std::set<Position> positions;
  for (const auto& [position, processes] : processes_) positions.insert(position);
  return positions;
}

std::set<SeriesKey> Evidence::measured_at(Position position) const {
  std::set<SeriesKey> keys;
  for (std::size_t metric = 0; metric < targets_.size(); ++metric) {
    if (std::ranges::count(observations_at(position, metric), Observation::Kind::Value,
                           &Observation::kind)) {
      keys.insert(targets_[metric].series.key);
    }
  }
  return keys;
}

std::optional<std::string> Evidence::failure_at(Position position) const {
  const auto found = processes_.find(position);
  const auto ended_well = [](const Process& one) { return one.run->status == Status::Ok; };
  if (found == processes_.end() || std::ranges::any_of(found->second, ended_well)) {
    return std::nullopt;
  }
  return found->second.back().run->reason;
}

// A lower bound on the change of a benchmark that timed out. Its process slowed down by at least
// the time limit over its earlier duration. The benchmark that caused this is only a part of the
// process, so it slowed down at least as much. This says nothing about a size or a count.
std::optional<double> Evidence::least_slowdown(const Series& series, Position before) const {
  if (series.unit != kSeconds && !parse_unit(series.unit).is_rate()) return std::nullopt;
  const auto found = processes_.find(before);
  if (found == processes_.end()) return std::nullopt;
  std::vector<double> shares;
  for (const auto& [run, workload] : found->second) {
    if (is_same_cell(series.key, *workload) && run->status == Status::Ok && run->duration > 0s) {
      shares.push_back(run->duration / workload->timeout);
    }
  }
  if (shares.empty()) return std::nullopt;
  const double share = median_of(shares);
  return series.better == Better::Lower ? 1 / share - 1 : share - 1;
}

std::vector<Comparison> Evidence::medians_across(Range range) const {
  std::vector<Comparison> rows;
  for (std::size_t metric = 0; metric < targets_.size(); ++metric) {
    const auto values_at = [&](Position position) {
      std::vector<double> values;
      for (const Observation& observation : observations_at(position, metric)) {
        if (observation.kind == Observation::Kind::Value) values.push_back(*observation.value);
      }
      return values;
    };
    const std::vector<double> before = values_at(range.good);
    const std::vector<double> after = values_at(range.bad);
    if (before.empty() || after.empty()) continue;
    Comparison& row = rows.emplace_back(
        Comparison{.series = targets_[metric].series,
                   .before = median_of(before),
                   .after = median_of(after),
                   .rounds = static_cast<int>(std::min(before.size(), after.size()))});
    if (*row.before > 0) row.change = *row.after / *row.before - 1;
  }
  return rows;
}

Comparison Evidence::comparison_of(const EstimatedChange& change, Range range) const {
  const std::vector<Observation> before = observations_at(range.good, change.metric);
  const std::vector<Observation> after = observations_at(range.bad, change.metric);
  Comparison row{.series = targets_[change.metric].series,
                 .before = change.before,
                 .after = change.after,
                 .change = change.fraction,
                 .exact = is_constant(before) && is_constant(after),
                 .rounds = static_cast<int>(std::min(before.size(), after.size()))};
  if (change.low && change.high) row.interval = {*change.low, *change.high};
  switch (change.kind) {
    case EstimatedChange::Kind::Level: {
      const bool rose = change.fraction ? *change.fraction > 0 : change.after > change.before;
      row.verdict = analysis::verdict_for_move(row.series.better, rose ? 1 : -1);
      break;
    }
    case EstimatedChange::Kind::StartsFailing:
      row.verdict = Verdict::Failed;
      row.status_after = Status::Failed;
      row.reason = failure_at(range.bad).value_or("");
      break;
    case EstimatedChange::Kind::StartsTimingOut:
      row.verdict = Verdict::Failed;
      row.status_after = Status::Timeout;
      if (!row.change) row.change = least_slowdown(row.series, range.good);
      break;
    case EstimatedChange::Kind::StopsFailing:
      row.verdict = Verdict::Improved;
      row.status_before = Status::Failed;
      break;
  }
  return row;
}

void ProbeLog::add(std::span<const Probe> sequence, const std::optional<Revision>& leads_to) {
  const auto find = [&](const Revision& revision) {
    return std::ranges::find(builds_, probe_key(revision), &Entry::name);
  };
  auto next = leads_to ? find(*leads_to) : builds_.end();
  for (const Probe& build : sequence | std::views::reverse) {
    const auto known = find(build.revision);
    next =
        known != builds_.end() ? known : builds_.insert(next, {probe_key(build.revision), build});
    if (next->probe.subject.empty()) next->probe.subject = build.subject;
  }
}

std::vector<Probe> ProbeLog::probes_of(const Series& series,
                                       std::span<const tasks::FinishedJob> jobs,
                                       int warm_up) const {
  const auto measures_it = [&](const Workload& workload) {
    return is_same_cell(series.key, workload);
  };
  std::map<std::string, Probe> tried;
  for (const auto& [label, job, result] : jobs) {
    if (job.profile || std::ranges::none_of(job.workloads, measures_it)) continue;
    for (const BuildOutcome& outcome : result.builds) {
      const auto [entry, is_new] =
          tried.try_emplace(probe_key(job.builds.at(outcome.build).revision));
      Probe& probe = entry->second;
      if (is_new || probe.status != Status::Ok) probe.status = outcome.status;
      if (outcome.status != Status::Ok) probe.failure = outcome.reason;
    }
    for (const Run& run : result.runs) {
      const std::optional<double> value = value_in(run.results, series);
      if (!value || run.earlier_runs < warm_up || !measures_it(job.workloads.at(run.workload))) {
        continue;
      }
      tried[probe_key(job.builds.at(run.build).revision)].values.push_back(*value);
    }
  }
  std::vector<Probe> probes;
  for (const auto& [name, build] : builds_) {
    const auto found = tried.find(name);
    if (found == tried.end()) continue;
    Probe& probe = probes.emplace_back(std::move(found->second));
    probe.revision = build.revision;
    probe.subject = build.subject;
  }
  return probes;
}

}  // namespace perfsheriff::bisection
