// Measures one build: every bench, as often as its suite asks.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "bot/tasks/benches.h"
#include "bot/tasks/tasks.h"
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

// What the runs said of one series.
struct Tally {
  const Measurement* example = nullptr;  // One with a value, if any has.
  std::vector<double> calm;
  std::vector<double> disturbed;
};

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
  std::vector<double> values = tally.calm.empty() ? tally.disturbed : tally.calm;
  if (values.empty()) {
    reading.reason = tally.example->reason;
    return reading;
  }
  std::ranges::sort(values);
  reading.value = std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
  reading.spread = spread_of(values);
  return reading;
}

void add_workload(const Desk& desk, const FinishedJob& finished, std::size_t index,
                  MeasureAnswer& answer) {
  const Workload& workload = finished.job.workloads[index];
  std::map<std::pair<std::string_view, std::string_view>, Tally> tallies;
  const Run* best = nullptr;
  for (const Run& run : finished.result.runs) {
    if (run.workload != index) continue;
    if (best == nullptr || run.status == Status::Ok) best = &run;
    for (const Measurement& measurement : run.results.measurements) {
      Tally& tally = tallies[{measurement.name, measurement.metric}];
      if (tally.example == nullptr || measurement.value) tally.example = &measurement;
      if (!measurement.value) continue;
      (run.disturbance.empty() ? tally.calm : tally.disturbed).push_back(*measurement.value);
    }
  }
  for (const auto& [name, tally] : tallies) {
    answer.readings.push_back(reading_of(desk, workload, tally));
  }

  const BuildOutcome& build = finished.result.builds.at(0);
  if (build.status != Status::Ok) {
    answer.failures.push_back({workload.suite, workload.cell, true, build.status, build.reason});
  } else if (best != nullptr && best->status != Status::Ok) {
    answer.failures.push_back({workload.suite, workload.cell, false, best->status, best->reason});
  }
}

}  // namespace

std::optional<MeasureAnswer> advance_task(Desk& desk, const MeasureRequest& request) {
  const std::vector<std::vector<Bench>> batches = batches_of(desk.task().benches);
  if (const std::size_t done = desk.jobs().size(); done < batches.size()) {
    const std::vector<Bench>& batch = batches[done];
    Job job = job_for(batch, {&request.revision, 1}, batch.front().runs);
    job.canaries = done == 0;
    desk.report(fmt::format("building, then {} of {}",
                            count_of(static_cast<std::size_t>(job.rounds), "run"),
                            count_of(batch.size(), "suite cell")));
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
