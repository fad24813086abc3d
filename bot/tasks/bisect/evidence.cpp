#include "bot/tasks/bisect/evidence.h"

#include <algorithm>
#include <ranges>

#include "bot/analysis/statistics.h"
#include "bot/analysis/verdict.h"
#include "bot/tasks/benches.h"
#include "core/model/units.h"

namespace perfsheriff::bisection {
namespace {

Reading::Kind kind_of(Status status) {
  switch (status) {
    case Status::Ok:
      return Reading::Kind::Value;
    case Status::Failed:
      return Reading::Kind::Failed;
    case Status::Timeout:
      return Reading::Kind::Timeout;
    case Status::Skipped:
      break;
  }
  return Reading::Kind::Absent;
}

bool is_constant(std::span<const Reading> readings) {
  return readings.size() > 1 && std::ranges::all_of(readings, [&](const Reading& reading) {
           return reading.kind == Reading::Kind::Value && reading.value == readings[0].value;
         });
}

}  // namespace

std::vector<Target> targets_seen(const Desk& desk, const Focus& focus,
                                 std::span<const FinishedJob* const> jobs) {
  std::vector<Target> targets;
  std::set<SeriesKey> seen;
  for (const FinishedJob* finished : jobs) {
    for (const perfsheriff::Run& run : finished->result.runs) {
      const Workload& workload = finished->job.workloads.at(run.workload);
      for (const Measurement& measurement : run.results.measurements) {
        const SeriesKey key{desk.task().testbed, workload.suite, workload.cell, measurement.name,
                            measurement.metric};
        if (!measurement.value || !seen.insert(key).second) continue;
        if (const auto threshold = threshold_in(focus, desk.config(), key)) {
          targets.push_back(
              {series_of(desk.config(), key.testbed, workload, measurement), *threshold});
        }
      }
    }
  }
  return targets;
}

Evidence::Evidence(std::span<const std::string> keys, std::span<const Target> targets,
                   std::span<const FinishedJob* const> jobs, Copies copies)
    : targets_(targets) {
  for (const FinishedJob* finished : jobs) {
    std::vector<Position> positions;
    for (Build build : finished->job.builds) {
      if (copies == Copies::Any) build.revision.copy.clear();
      const auto key = std::ranges::find(keys, key_of(build));
      positions.push_back(static_cast<Position>(key - keys.begin()));
    }
    add(*finished, positions, copies);
  }
  excuse_absent_benchmarks();
}

// The engine's run is one round of one build: a process for each workload.
void Evidence::add(const FinishedJob& finished, std::span<const Position> positions,
                   Copies copies) {
  std::map<int, Round> rounds;
  for (const perfsheriff::Run& run : finished.result.runs) {
    if (copies == Copies::Any && run.round + 1 < finished.job.rounds) continue;
    const Position position = positions[run.build];
    const int age = copies == Copies::Any ? 0 : run.earlier_runs;
    const Process process{&run, &finished.job.workloads.at(run.workload)};
    processes_[position].push_back(process);
    Round& round = rounds[run.round];
    auto merged = std::ranges::find(round, position, &Run::position);
    if (merged == round.end()) {
      merged = round.insert(merged, {position, std::vector<Reading>(targets_.size()), age});
    }
    if (copies == Copies::Exact && age <= merged->age) {  // The youngest workload speaks for all.
      merged->age = age;
      merged->starts = run.started;
    }
    read(process, merged->readings);
  }
  JobEvidence& job = jobs_.emplace_back();
  for (auto& [number, round] : rounds) job.rounds.push_back(std::move(round));
}

void Evidence::read(const Process& process, std::vector<Reading>& readings) const {
  const auto& [run, workload] = process;
  std::map<std::pair<std::string_view, std::string_view>, const Measurement*> by_name;
  for (const Measurement& measurement : run->results.measurements) {
    by_name[{measurement.name, measurement.metric}] = &measurement;
  }
  for (std::size_t metric = 0; metric < targets_.size(); ++metric) {
    const Series& series = targets_[metric].series;
    if (!belongs_to(series.key, *workload)) continue;
    Reading& reading = readings[metric];
    const auto found = by_name.find({series.key.name, series.key.metric});
    if (found == by_name.end()) {
      if (run->status != Status::Ok) reading.kind = kind_of(run->status);
    } else if (const Measurement& said = *found->second; !said.value || said.unit == series.unit) {
      reading = {kind_of(said.status), said.value};
      // Some harnesses print -1 for an error.
      if (series.unit == kSeconds && said.value && *said.value < 0)
        reading = {Reading::Kind::Failed};
    }
    if (reading.kind == Reading::Kind::Timeout && workload->format == "wall") {
      reading.value = workload->timeout.count();
    }
  }
}

// A crash says nothing of a benchmark that the build's other runs show not to exist there.
void Evidence::excuse_absent_benchmarks() {
  std::set<std::pair<Position, std::size_t>> absent;
  const auto for_each_reading = [&](const auto& visit) {
    for (JobEvidence& job : jobs_) {
      for (Run& run : job.rounds | std::views::join) {
        for (std::size_t metric = 0; metric < run.readings.size(); ++metric) {
          visit(std::pair(run.position, metric), run.readings[metric]);
        }
      }
    }
  };
  for_each_reading([&](const auto& place, const Reading& reading) {
    if (reading.kind == Reading::Kind::Absent) absent.insert(place);
  });
  for_each_reading([&](const auto& place, Reading& reading) {
    if (reading.kind != Reading::Kind::Value && absent.contains(place)) reading = {};
  });
}

std::vector<Reading> Evidence::readings_at(Position position, std::size_t metric) const {
  std::vector<Reading> readings;
  for (const JobEvidence& job : jobs_) {
    for (const Run& run : job.rounds | std::views::join) {
      if (run.position == position) readings.push_back(run.readings[metric]);
    }
  }
  return readings;
}

std::set<Position> Evidence::tried() const {
  std::set<Position> positions;
  for (const auto& [position, processes] : processes_) positions.insert(position);
  return positions;
}

std::set<SeriesKey> Evidence::measured_at(Position position) const {
  std::set<SeriesKey> keys;
  for (std::size_t metric = 0; metric < targets_.size(); ++metric) {
    if (std::ranges::count(readings_at(position, metric), Reading::Kind::Value, &Reading::kind)) {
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

// A process that ran past its limit grew by at least the limit over its earlier time. So did the
// benchmark that made it so, which is no larger a part of it than the whole. Of a size or
// a count, that says nothing.
std::optional<double> Evidence::least_slowdown(const Series& series, Position before) const {
  if (series.unit != kSeconds && !parse_unit(series.unit).is_rate()) return std::nullopt;
  const auto found = processes_.find(before);
  if (found == processes_.end()) return std::nullopt;
  std::vector<double> shares;
  for (const auto& [run, workload] : found->second) {
    if (belongs_to(series.key, *workload) && run->status == Status::Ok && run->duration > 0s) {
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
      for (const Reading& reading : readings_at(position, metric)) {
        if (reading.kind == Reading::Kind::Value) values.push_back(*reading.value);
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

Comparison Evidence::comparison_of(const Change& change, Range range) const {
  const std::vector<Reading> before = readings_at(range.good, change.metric);
  const std::vector<Reading> after = readings_at(range.bad, change.metric);
  Comparison row{.series = targets_[change.metric].series,
                 .before = change.before,
                 .after = change.after,
                 .change = change.fraction,
                 .exact = is_constant(before) && is_constant(after),
                 .rounds = static_cast<int>(std::min(before.size(), after.size()))};
  if (change.low && change.high) row.interval = {*change.low, *change.high};
  switch (change.kind) {
    case Change::Kind::Level: {
      const bool rose = change.fraction ? *change.fraction > 0 : change.after > change.before;
      row.verdict = direction_of(row.series.better, rose ? 1 : -1);
      break;
    }
    case Change::Kind::StartsFailing:
      row.verdict = perfsheriff::Verdict::Failed;
      row.status_after = Status::Failed;
      row.reason = failure_at(range.bad).value_or("");
      break;
    case Change::Kind::StartsTimingOut:
      row.verdict = perfsheriff::Verdict::Failed;
      row.status_after = Status::Timeout;
      if (!row.change) row.change = least_slowdown(row.series, range.good);
      break;
    case Change::Kind::StopsFailing:
      row.verdict = perfsheriff::Verdict::Improved;
      row.status_before = Status::Failed;
      break;
  }
  return row;
}

}  // namespace perfsheriff::bisection
