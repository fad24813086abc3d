// Measures one build: every bench, as often as its suite asks. An anchor runs in the same rounds.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "bot/tasks/benches.h"
#include "bot/tasks/tasks.h"
#include "core/base/median.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// The benches in groups that can share a job: one recipe, and one number of runs.
std::vector<std::vector<Bench>> batches_of(const std::vector<Bench>& benches) {
  std::vector<std::vector<Bench>> batches;
  for (const std::vector<Bench>& group : by_recipe(benches)) {
    std::map<int, std::vector<Bench>> by_runs;
    for (const Bench& bench : group) by_runs[bench.runs].push_back(bench);
    for (auto& [runs, batch] : by_runs) batches.push_back(std::move(batch));
  }
  return batches;
}

// The place of the measured build among a job's. The anchor comes after it.
constexpr std::size_t kOwn = 0;

struct Sample {
  int round = 0;
  double value = 0;
  bool calm = true;
};

// What the runs said of one series.
struct Tally {
  const Measurement* example = nullptr;  // One with a value, if any has.
  std::vector<Sample> own;
  std::map<int, Sample> anchor;  // By round.
};

// The calm ones, if there are any.
std::vector<double> values_of(const std::vector<Sample>& samples) {
  const bool any_calm = std::ranges::any_of(samples, &Sample::calm);
  std::vector<double> values;
  for (const Sample& sample : samples) {
    if (sample.calm == any_calm) values.push_back(sample.value);
  }
  return values;
}

// From the ratios within rounds, in which a drift of the machine cancels.
std::optional<double> anchor_of(const Tally& tally, double value) {
  if (tally.anchor.empty()) return std::nullopt;
  std::vector<Sample> ratios;
  for (const Sample& own : tally.own) {
    const auto other = tally.anchor.find(own.round);
    if (other == tally.anchor.end() || own.value <= 0 || other->second.value <= 0) continue;
    ratios.push_back(
        {.value = other->second.value / own.value, .calm = own.calm && other->second.calm});
  }
  std::vector<Sample> samples;
  samples.reserve(tally.anchor.size());
  for (const auto& [round, sample] : tally.anchor) samples.push_back(sample);
  const std::vector<double> values = values_of(samples);
  // A size or a count must come through without a rounding error.
  const auto is_usual = [&](const Sample& own) { return own.value == value; };
  if (ratios.empty() || std::ranges::all_of(tally.own, is_usual)) return median_of(values);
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

Reading reading_of(const Desk& desk, const Workload& workload, const Tally& tally) {
  Reading reading{.series = series_of(desk.config(), desk.task().testbed, workload, *tally.example),
                  .status = tally.example->status};
  const std::vector<double> values = values_of(tally.own);
  if (values.empty()) {
    reading.reason = tally.example->reason;
    return reading;
  }
  reading.value = median_of(values);
  reading.spread = spread_of(values);
  reading.anchor = anchor_of(tally, *reading.value);
  return reading;
}

using Tallies = std::map<std::pair<std::string_view, std::string_view>, Tally>;

// What only the anchor reports is no reading of tonight's.
void add_anchor(const Run& run, Tallies& tallies) {
  for (const Measurement& measurement : run.results.measurements) {
    const auto found = tallies.find({measurement.name, measurement.metric});
    if (found == tallies.end() || !measurement.value) continue;
    if (measurement.unit != found->second.example->unit) continue;
    found->second.anchor[run.round] = {run.round, *measurement.value, run.disturbance.empty()};
  }
}

// For a command that ended well. Unset if any benchmark has a value.
std::optional<std::string> why_no_value(const Tallies& tallies) {
  if (tallies.empty()) return "the command ran no benchmark";
  for (const auto& [name, tally] : tallies) {
    if (!tally.own.empty()) return std::nullopt;
  }
  const Measurement& first = *tallies.begin()->second.example;
  return first.reason.empty() ? fmt::format("{}: {}", first.name, name_of(first.status))
                              : fmt::format("{}: {}", first.name, first.reason);
}

void add_workload(const Desk& desk, const FinishedJob& finished, std::size_t index,
                  MeasureAnswer& answer) {
  const Workload& workload = finished.job.workloads[index];
  Tallies tallies;
  const Run* best = nullptr;
  for (const Run& run : finished.result.runs) {
    if (run.workload != index || run.build != kOwn) continue;
    if (best == nullptr || run.status == Status::Ok) best = &run;
    for (const Measurement& measurement : run.results.measurements) {
      Tally& tally = tallies[{measurement.name, measurement.metric}];
      if (tally.example == nullptr || measurement.value) tally.example = &measurement;
      if (!measurement.value) continue;
      tally.own.push_back({run.round, *measurement.value, run.disturbance.empty()});
    }
  }
  for (const Run& run : finished.result.runs) {
    if (run.workload == index && run.build != kOwn) add_anchor(run, tallies);
  }
  // The command worked, but the runner trusts the figures of no run. No benchmark has vanished.
  const bool discarded =
      best != nullptr && best->status == Status::Ok && !best->reason.empty() &&
      std::ranges::all_of(tallies, [](const auto& one) { return one.second.own.empty(); });
  if (discarded) tallies.clear();
  for (const auto& [name, tally] : tallies) {
    answer.readings.push_back(reading_of(desk, workload, tally));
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
  } else if (const std::optional<std::string> reason = why_no_value(tallies)) {
    answer.failures.push_back(
        {workload.suite, workload.cell, false, Status::Skipped, *reason, best->log});
  }
}

}  // namespace

std::optional<MeasureAnswer> advance_task(Desk& desk, const MeasureRequest& request) {
  const std::vector<std::vector<Bench>> batches = batches_of(desk.task().benches);
  if (const std::size_t done = desk.jobs().size(); done < batches.size()) {
    const std::vector<Bench>& batch = batches[done];
    std::vector<Revision> revisions{request.revision};
    if (request.anchor) revisions.push_back(*request.anchor);
    Job job = job_for(batch, revisions, batch.front().runs);
    job.canaries = done == 0 && !request.trial;
    job.never_repeats = request.trial;
    desk.report(fmt::format("building, then {} of {}{}",
                            count_of(static_cast<std::size_t>(job.rounds), "run"),
                            count_of(batch.size(), "suite cell"),
                            request.anchor ? ", beside " + label_of(*request.anchor) : ""));
    desk.run("measure", std::move(job));
    return std::nullopt;
  }

  MeasureAnswer answer;
  for (const FinishedJob& finished : desk.jobs()) {
    for (std::size_t index = 0; index < finished.job.workloads.size(); ++index) {
      add_workload(desk, finished, index, answer);
    }
    answer.fingerprint.insert(finished.result.fingerprint.begin(),
                              finished.result.fingerprint.end());
    if (finished.job.canaries) answer.canaries = finished.result.canaries;
  }
  return answer;
}

}  // namespace perfsheriff
