// The measure task (see bot/tasks/tasks.h). It runs every cell on one build, as often as the cell's
// suite asks. If the request has an anchor, that build runs in the same rounds.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "bot/tasks/suite_cells.h"
#include "bot/tasks/tasks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

// The cells in groups that can share a job, because they have the same recipe and number of runs.
std::vector<std::vector<SuiteCell>> batches_of(const std::vector<SuiteCell>& cells) {
  std::vector<std::vector<SuiteCell>> batches;
  for (const std::vector<SuiteCell>& group : group_by_recipe(cells)) {
    std::map<int, std::vector<SuiteCell>> by_runs;
    for (const SuiteCell& cell : group) by_runs[cell.runs].push_back(cell);
    for (auto& [runs, batch] : by_runs) batches.push_back(std::move(batch));
  }
  return batches;
}

// The index of the measured build in a job. The anchor comes after it.
constexpr std::size_t kOwn = 0;

struct RoundValue {
  int round = 0;
  double value = 0;
  bool calm = true;
};

// The runs' values for one series.
struct SeriesValues {
  const Measurement* example = nullptr;  // A measurement with a value, if there is one.
  std::vector<RoundValue> own;
  std::map<int, RoundValue> anchor;  // By round.
};

// The values of the undisturbed runs, or of all runs if every one was disturbed.
std::vector<double> values_of(const std::vector<RoundValue>& samples) {
  const bool any_calm = std::ranges::any_of(samples, &RoundValue::calm);
  std::vector<double> values;
  for (const RoundValue& sample : samples) {
    if (sample.calm == any_calm) values.push_back(sample.value);
  }
  return values;
}

// The anchor's value, from the ratios within rounds, in which the machine's drift cancels.
std::optional<double> anchor_of(const SeriesValues& series_values, double value) {
  if (series_values.anchor.empty()) return std::nullopt;
  std::vector<RoundValue> ratios;
  for (const RoundValue& own : series_values.own) {
    const auto other = series_values.anchor.find(own.round);
    if (other == series_values.anchor.end() || own.value <= 0 || other->second.value <= 0) continue;
    ratios.push_back(
        {.value = other->second.value / own.value, .calm = own.calm && other->second.calm});
  }
  std::vector<RoundValue> samples;
  samples.reserve(series_values.anchor.size());
  for (const auto& [round, sample] : series_values.anchor) samples.push_back(sample);
  const std::vector<double> values = values_of(samples);
  // A size or a count must come through without a rounding error.
  const auto is_usual = [&](const RoundValue& own) { return own.value == value; };
  if (ratios.empty() || std::ranges::all_of(series_values.own, is_usual)) return median_of(values);
  return value * median_of(values_of(ratios));
}

std::optional<double> spread_of(std::vector<double> values) {
  if (values.size() < 2 || std::ranges::min(values) <= 0) return std::nullopt;
  for (double& value : values) value = std::log(value);
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1));
}

Reading reading_of(const TaskContext& context, const Workload& workload,
                   const SeriesValues& series_values) {
  Reading reading{.series = series_of(context.config(), context.task().testbed, workload,
                                      *series_values.example),
                  .status = series_values.example->status};
  const std::vector<double> values = values_of(series_values.own);
  if (values.empty()) {
    reading.reason = series_values.example->reason;
    return reading;
  }
  reading.value = median_of(values);
  reading.spread = spread_of(values);
  reading.anchor = anchor_of(series_values, *reading.value);
  return reading;
}

using ValuesBySeries = std::map<std::pair<std::string_view, std::string_view>, SeriesValues>;

// Adds the anchor's values. Series that only the anchor reports are ignored.
void add_anchor(const Run& run, ValuesBySeries& by_series) {
  for (const Measurement& measurement : run.results.measurements) {
    const auto found = by_series.find({measurement.name, measurement.metric});
    if (found == by_series.end() || !measurement.value) continue;
    if (measurement.unit != found->second.example->unit) continue;
    found->second.anchor[run.round] = {run.round, *measurement.value, run.disturbance.empty()};
  }
}

// Explains why a successful command gave no value. Unset if any benchmark has one.
std::optional<std::string> why_no_value(const ValuesBySeries& by_series) {
  if (by_series.empty()) return "the command ran no benchmark";
  for (const auto& [name, series_values] : by_series) {
    if (!series_values.own.empty()) return std::nullopt;
  }
  const Measurement& first = *by_series.begin()->second.example;
  return first.reason.empty() ? fmt::format("{}: {}", first.name, name_of(first.status))
                              : fmt::format("{}: {}", first.name, first.reason);
}

void add_workload(const TaskContext& context, const FinishedJob& finished, std::size_t index,
                  MeasureAnswer& answer) {
  const Workload& workload = finished.job.workloads[index];
  ValuesBySeries by_series;
  const Run* best = nullptr;
  for (const Run& run : finished.result.runs) {
    if (run.workload != index || run.build != kOwn) continue;
    if (best == nullptr || run.status == Status::Ok) best = &run;
    for (const Measurement& measurement : run.results.measurements) {
      SeriesValues& series_values = by_series[{measurement.name, measurement.metric}];
      if (series_values.example == nullptr || measurement.value) {
        series_values.example = &measurement;
      }
      if (!measurement.value) continue;
      series_values.own.push_back({run.round, *measurement.value, run.disturbance.empty()});
    }
  }
  for (const Run& run : finished.result.runs) {
    if (run.workload == index && run.build != kOwn) add_anchor(run, by_series);
  }
  // The command worked, but the runner discarded the values of every run. That must not look as if
  // the benchmarks had vanished.
  const bool discarded =
      best != nullptr && best->status == Status::Ok && !best->reason.empty() &&
      std::ranges::all_of(by_series, [](const auto& one) { return one.second.own.empty(); });
  if (discarded) by_series.clear();
  for (const auto& [name, series_values] : by_series) {
    answer.readings.push_back(reading_of(context, workload, series_values));
  }

  const BuildOutcome& build = finished.result.builds.at(kOwn);
  if (answer.commit.empty()) answer.commit = build.commit;
  if (build.status != Status::Ok) {
    answer.failures.push_back(
        {workload.suite, workload.cell, true, build.status, build.reason, build.log});
    return;
  }
  if (best == nullptr) return;
  answer.costs.push_back(
      {workload.suite, workload.cell, build.made_in, best->duration, best->disturbance});
  if (best->status != Status::Ok) {
    answer.failures.push_back(
        {workload.suite, workload.cell, false, best->status, best->reason, best->log});
  } else if (discarded) {
    answer.failures.push_back(
        {workload.suite, workload.cell, false, Status::Skipped, best->reason, best->log, true});
  } else if (const std::optional<std::string> reason = why_no_value(by_series)) {
    answer.failures.push_back(
        {workload.suite, workload.cell, false, Status::Skipped, *reason, best->log});
  }
}

}  // namespace

MeasureAnswer advance_task(TaskContext& context, const MeasureRequest& request) {
  const std::vector<std::vector<SuiteCell>> batches = batches_of(context.task().cells);
  if (const std::size_t done = context.jobs().size(); done < batches.size()) {
    const std::vector<SuiteCell>& batch = batches[done];
    std::vector<Revision> revisions{request.revision};
    if (request.anchor) revisions.push_back(*request.anchor);
    Job job = job_for(batch, revisions, batch.front().runs);
    job.canaries = done == 0 && !request.trial;
    job.never_repeats = request.trial;
    context.report(fmt::format("building, then {} of {}{}",
                               pluralize(static_cast<std::size_t>(job.rounds), "run"),
                               pluralize(batch.size(), "suite cell"),
                               request.anchor ? ", beside " + label_of(*request.anchor) : ""));
    context.run("measure", std::move(job));
  }

  MeasureAnswer answer;
  for (const FinishedJob& finished : context.jobs()) {
    for (std::size_t index = 0; index < finished.job.workloads.size(); ++index) {
      add_workload(context, finished, index, answer);
    }
    answer.fingerprint.insert(finished.result.fingerprint.begin(),
                              finished.result.fingerprint.end());
    if (finished.job.canaries) answer.canaries = finished.result.canaries;
  }
  return answer;
}

}  // namespace perfsheriff::tasks
