#include "bot/tasks/derive.h"

#include <algorithm>
#include <limits>
#include <map>

#include "bot/analysis/aggregates.h"
#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"
#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "bot/store/series.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::tasks {
namespace {

std::optional<double> unless_zero(auto value) {
  return value > 0 ? std::optional(static_cast<double>(value)) : std::nullopt;
}

std::optional<double> usage_in(const Run& run, const JobResult& result, Usage usage) {
  switch (usage) {
    case Usage::PeakMemory:
      return unless_zero(run.peak_memory);
    case Usage::GpuMemory:
      return unless_zero(run.peak_gpu_memory);
    case Usage::CpuTime:
      return unless_zero(run.cpu_time.count());
    case Usage::Instructions:
      return unless_zero(run.instructions.value_or(0));
    case Usage::GpuEnergy:
      return unless_zero(run.gpu_energy.value_or(0));
    case Usage::BinarySize:
      return unless_zero(run.binary_size.value_or(0));
    case Usage::BuildTime:
      break;
  }
  const auto build = std::ranges::find(result.builds, run.build, &BuildOutcome::build);
  return build == result.builds.end() ? std::nullopt : unless_zero(build->made_in.count());
}

// One run of a cell, with its job.
struct PlacedRun {
  const FinishedJob* finished = nullptr;
  Run* run = nullptr;

  const Workload& workload() const { return finished->job.workloads[run->workload]; }
};

using MeasurementKey = std::pair<std::string, std::string>;  // A name and a metric.

// Derives the series of one cell.
class CellDeriver {
 public:
  CellDeriver(const Config& config, const Task& task, const SeriesFilter& filter,
              std::vector<PlacedRun> runs)
      : config_(config), task_(task), filter_(filter), runs_(std::move(runs)) {
    const auto* comparison = std::get_if<CompareRequest>(&task.request);
    confirms_ = comparison != nullptr && !comparison->nightly_levels.empty();
    explains_ = comparison != nullptr && comparison->explains;
    const auto* measuring = std::get_if<MeasureRequest>(&task.request);
    is_trial_ = measuring != nullptr && measuring->trial;
    for (const SeriesThreshold& target : filter.targets) {
      const SeriesKey& key = target.series.key;
      if (!is_same_cell(key, runs_.front().workload())) continue;
      wanted_[{key.name, key.metric}] = true;
      targets_whole_suite_ |= needs_whole_suite(key);
    }
  }

  void derive(store::Store& store) {
    find_opening_runs();
    if (!is<MeasureRequest>() && is_wanted(kGeomeanName, kTimeMetric)) choose_timings(store);
    for (const PlacedRun& placed : runs_) {
      std::vector<Measurement> derived;
      add_tails(*placed.run, derived);
      add_usage(placed, derived);
      add_geomean(*placed.run, derived);
      std::ranges::move(derived, std::back_inserter(placed.run->results.measurements));
    }
    if (!is<BisectRequest>()) return;
    if (filter_.targets.empty()) drop_those_that_agree();
    mark_absences();
  }

 private:
  template <class Request>
  bool is() const {
    return std::holds_alternative<Request>(task_.request);
  }

  SeriesKey key_for(std::string_view name, std::string_view metric) const {
    const Workload& workload = runs_.front().workload();
    return {task_.testbed, workload.suite, workload.cell, std::string(name), std::string(metric)};
  }

  // A confirmation also reports the series that it was not asked about. A trial shows only what
  // the configuration lists.
  bool is_wanted(std::string_view name, std::string_view metric) {
    const auto [known, is_new] = wanted_.try_emplace(MeasurementKey(name, metric));
    if (is_new && (filter_.targets.empty() || confirms_)) {
      const SeriesKey key = key_for(name, metric);
      known->second = threshold_in(filter_, config_, key) &&
                      (!is_trial_ || is_requested(filter_, runs_.front().workload(), key));
    }
    return known->second;
  }

  bool runs_everything(const PlacedRun& placed, std::size_t reported) const {
    const std::vector<WantedTest>& requested = placed.workload().tests;
    if (requested.empty()) return true;
    if (!targets_whole_suite_) {
      return ignores_filter(reported - std::min(reported, requested.size()));
    }
    // The task's own cell is filtered only by bisect_on_shared_benchmarks().
    return std::ranges::any_of(task_.cells, [&](const SuiteCell& cell) {
      return is_same_cell(cell.workload, placed.workload()) && cell.workload.tests == requested;
    });
  }

  // Finds each build's most complete run in the first job that ran all benchmarks.
  void find_opening_runs() {
    std::map<std::size_t, std::set<std::string>> benchmarks;  // By build.
    for (const PlacedRun& placed : runs_) {
      if (opening_job_ != nullptr && placed.finished != opening_job_) break;
      std::set<std::string> own = benchmarks_in(placed.run->results);
      if (own.empty() || !runs_everything(placed, own.size())) continue;
      opening_job_ = placed.finished;
      if (own.size() <= benchmarks[placed.run->build].size()) continue;
      benchmarks[placed.run->build] = std::move(own);
      opening_runs_[placed.run->build] = placed.run;
    }
    if (benchmarks.empty()) return;
    benchmarks_ = benchmarks.begin()->second;
    if (is<MeasureRequest>()) return;  // Its other build is only an anchor.
    for (const auto& entry : benchmarks) {
      std::erase_if(benchmarks_, [&](const auto& name) { return !entry.second.contains(name); });
    }
  }

  analysis::Timings timings_in(const Run& run) const {
    const bool takes_all = glob_match(filter_.tests, kGeomeanName);
    analysis::TimingCollector collector;
    for (const Measurement& one : run.results.measurements) {
      const Series series = series_of(config_, task_.testbed, runs_.front().workload(), one);
      if (policy_for(config_, series.key).ignore) continue;
      if (takes_all || matches_name(filter_.tests, series.key)) collector.add(series, one.value);
    }
    return collector.timings();
  }

  void choose_timings(store::Store& store) {
    if (opening_runs_.empty()) return;
    timings_ = timings_in(*opening_runs_.begin()->second);
    for (const auto& [build, run] : opening_runs_) {
      timings_ = analysis::shared_timings(timings_, timings_in(*run));
    }
    if (timings_.size() < analysis::kMinGeomeanTimings) return timings_.clear();
    level_ = analysis::geometric_mean(timings_);
    // A case compares these runs with the history, so they must be on the scale of its index.
    if (filter_.targets.empty()) return;
    constexpr std::int64_t kNewest = std::numeric_limits<std::int64_t>::max() - 1;
    const CellKey cell = key_for("", "").cell_key();
    if (const std::optional<double> index = geomean_index(store, cell, kNewest, timings_)) {
      level_ = *index;
    }
  }

  void add_tails(const Run& run, std::vector<Measurement>& derived) {
    const std::vector<Measurement>& reported = run.results.measurements;
    if (std::ranges::count(reported, kTailMetric, &Measurement::metric) > 0) return;
    for (const Measurement& one : reported) {
      if (one.samples.empty() || !is_wanted(one.name, kTailMetric)) continue;
      if (std::optional<Measurement> tail = analysis::tail_of(one))
        derived.push_back(*std::move(tail));
    }
  }

  void add_usage(const PlacedRun& placed, std::vector<Measurement>& derived) {
    const Run& run = *placed.run;
    if (run.status != Status::Ok || benchmarks_.empty() ||
        benchmarks_.contains(std::string(kSuiteName)) ||
        benchmarks_in(run.results) != benchmarks_) {
      return;
    }
    for (const std::string_view metric : names_of(Usage{})) {
      const auto usage = parse_name<Usage>(metric);
      const std::optional<double> value = usage_in(run, placed.finished->result, usage);
      const bool wanted = (explains_ && usage == Usage::Instructions) ||
                          (measures(placed.workload(), usage) && is_wanted(kSuiteName, metric));
      if (!value || !wanted) continue;
      derived.push_back({.name = std::string(kSuiteName),
                         .metric = std::string(metric),
                         .unit = std::string(unit_of(usage)),
                         .value = value});
    }
  }

  void add_geomean(const Run& run, std::vector<Measurement>& derived) const {
    if (timings_.empty() || benchmarks_.contains(std::string(kGeomeanName))) return;
    if (const std::optional<double> ratio = analysis::geomean_ratio(timings_, timings_in(run))) {
      derived.push_back({.name = std::string(kGeomeanName), .value = level_ * *ratio});
    }
  }

  // The rows of the opening job's first and last build. Only a series whose runs there all lie
  // apart, by most of its threshold, has a `change`.
  std::vector<Comparison> compare_ends() const {
    struct Ends {
      const Measurement* example = nullptr;
      std::vector<double> before;
      std::vector<double> after;
    };
    if (opening_runs_.size() < 2) return {};
    std::map<MeasurementKey, Ends> all;
    for (const auto& [finished, run] : runs_) {
      const bool is_first = run->build == opening_runs_.begin()->first;
      if (finished != opening_job_ || (!is_first && run->build != opening_runs_.rbegin()->first)) {
        continue;
      }
      for (const Measurement& one : run->results.measurements) {
        if (!one.value) continue;
        Ends& ends = all[{one.name, one.metric}];
        ends.example = &one;
        (is_first ? ends.before : ends.after).push_back(*one.value);
      }
    }
    std::vector<Comparison> rows;
    for (const auto& [name, ends] : all) {
      if (ends.before.empty() || ends.after.empty()) continue;
      Comparison& row = rows.emplace_back(Comparison{
          .series = series_of(config_, task_.testbed, runs_.front().workload(), *ends.example),
          .before = median_of(ends.before),
          .after = median_of(ends.after)});
      const auto old_runs = std::ranges::minmax(ends.before);
      const auto new_runs = std::ranges::minmax(ends.after);
      const double gap = std::max({0.0, analysis::relative_move(old_runs.max, new_runs.min),
                                   -analysis::relative_move(old_runs.min, new_runs.max)});
      const auto threshold = threshold_in(filter_, config_, row.series.key, row.before);
      if (threshold && analysis::passes(gap, analysis::kLeastGeomeanShare * *threshold)) {
        row.change = analysis::relative_move(*row.before, *row.after);
      }
    }
    return rows;
  }

  // A search of all series would have to prove that each is unchanged. So it takes a derived series
  // that nobody asked for only if the two ends clearly differ in it, and no benchmark explains
  // that.
  void drop_those_that_agree() {
    const std::vector<Comparison> rows = compare_ends();
    std::set<MeasurementKey> moved;
    for (const Comparison& row : rows) {
      const SeriesKey& key = row.series.key;
      if (!row.change || !is_derived(key)) continue;
      if (usage_of(key) ||
          !analysis::seems_explained(row, *threshold_in(filter_, config_, key), rows)) {
        moved.insert({key.name, key.metric});
      }
    }
    for (const PlacedRun& placed : runs_) {
      std::erase_if(placed.run->results.measurements, [&](const Measurement& one) {
        return series_kind(one.name, one.metric) != SeriesKind::Reported &&
               !moved.contains({one.name, one.metric}) &&
               !is_requested(filter_, placed.workload(), key_for(one.name, one.metric));
      });
    }
  }

  // A bisection takes a series that a failed run lacks for one that fails. A derived series never
  // does: its benchmarks do.
  void mark_absences() {
    std::set<MeasurementKey> derived;
    for (const PlacedRun& placed : runs_) {
      for (const Measurement& one : placed.run->results.measurements) {
        if (series_kind(one.name, one.metric) == SeriesKind::Reported) continue;
        derived.insert({one.name, one.metric});
      }
    }
    for (const PlacedRun& placed : runs_) {
      if (placed.run->status == Status::Ok) continue;
      std::vector<Measurement>& measurements = placed.run->results.measurements;
      std::set<MeasurementKey> absent = derived;
      for (const Measurement& one : measurements) absent.erase({one.name, one.metric});
      for (const auto& [name, metric] : absent) {
        measurements.push_back({.name = name, .metric = metric, .status = Status::Skipped});
      }
    }
  }

  const Config& config_;
  const Task& task_;
  const SeriesFilter& filter_;
  std::vector<PlacedRun> runs_;  // Oldest first.
  bool confirms_ = false;
  bool explains_ = false;
  bool is_trial_ = false;
  bool targets_whole_suite_ = false;
  std::map<MeasurementKey, bool> wanted_;

  const FinishedJob* opening_job_ = nullptr;
  std::map<std::size_t, const Run*> opening_runs_;  // By build.
  std::set<std::string> benchmarks_;                // Those that count.
  analysis::Timings timings_;  // Of the first opening run. Empty if there is no geometric mean.
  double level_ = 0;           // The geometric mean of that run.
};

// Null for a task that compares no series.
const SeriesFilter* filter_of(const Request& request) {
  static const SeriesFilter kEverything;
  if (const auto* comparison = std::get_if<CompareRequest>(&request)) return &comparison->filter;
  if (const auto* bisection = std::get_if<BisectRequest>(&request)) return &bisection->filter;
  return std::holds_alternative<MeasureRequest>(request) ? &kEverything : nullptr;
}

// The benchmarks that have a value at the nightly at `position`, with their selectors.
std::map<std::string, std::string> benchmarks_at(store::Store& store, const CellKey& cell,
                                                 std::int64_t position) {
  std::map<std::string, std::string> selectors;
  for (const auto& [id, series, state] : store::series::in_cell(store, cell)) {
    if (is_derived(series.key)) continue;
    const std::vector<Point> points = store::series::points(store, id, {position, position});
    if (!points.empty() && points.back().value) selectors[series.key.name] = series.selector;
  }
  return selectors;
}

}  // namespace

void add_derived_series(store::Store& store, const Config& config, const Task& task,
                        std::vector<FinishedJob>& evidence) {
  const SeriesFilter* filter = filter_of(task.request);
  if (filter == nullptr) return;
  std::map<CellKey, std::vector<PlacedRun>> cells;
  for (FinishedJob& finished : evidence) {
    if (finished.job.profile) continue;
    for (Run& run : finished.result.runs) {
      const Workload& workload = finished.job.workloads.at(run.workload);
      cells[{task.testbed, workload.suite, workload.cell}].push_back({&finished, &run});
    }
  }
  for (auto& [cell, runs] : cells)
    CellDeriver(config, task, *filter, std::move(runs)).derive(store);
}

void bisect_on_shared_benchmarks(store::Store& store, Task& task, std::int64_t good,
                                 std::int64_t bad) {
  const auto* request = std::get_if<BisectRequest>(&task.request);
  if (request == nullptr || request->filter.targets.empty()) return;
  for (SuiteCell& cell : task.cells) {
    Workload& workload = cell.workload;
    const auto is_no_usage = [&](const SeriesThreshold& target) {
      return is_same_cell(target.series.key, workload) && !usage_of(target.series.key);
    };
    if (std::ranges::any_of(request->filter.targets, is_no_usage)) continue;
    const CellKey key{task.testbed, workload.suite, workload.cell};
    const auto before = benchmarks_at(store, key, good);
    const auto after = benchmarks_at(store, key, bad);
    if (before == after) continue;
    for (const auto& [name, selector] : after) {
      if (before.contains(name)) workload.tests.push_back({name, selector});
    }
  }
}

std::set<std::string> benchmarks_in(const Results& results) {
  std::set<std::string> names;
  for (const Measurement& one : results.measurements) {
    if (analysis::status_of(&one) == Status::Ok &&
        series_kind(one.name, one.metric) == SeriesKind::Reported) {
      names.insert(one.name);
    }
  }
  return names;
}

std::optional<double> geomean_index(store::Store& store, const CellKey& cell, std::int64_t position,
                                    const analysis::Timings& timings) {
  const std::optional<store::StoredSeries> stored =
      store::series::find(store, analysis::geomean_series(cell).key);
  if (!stored) return std::nullopt;
  // A few points, since the nearest may have no value.
  constexpr std::size_t kPointsRead = 8;
  std::vector<Point> near =
      store::series::points(store, stored->id, {.to = position - 1, .count = kPointsRead});
  std::ranges::reverse(near);
  std::ranges::copy(
      store::series::points(store, stored->id,
                            {.from = position + 1, .count = kPointsRead, .earliest = true}),
      std::back_inserter(near));
  const auto link =
      std::ranges::find_if(near, [](const Point& one) { return one.value.has_value(); });
  if (link == near.end()) return std::nullopt;

  analysis::TimingCollector linked;
  for (Reading& reading : store::series::readings_before(store, cell, link->position + 1)) {
    // These readings have no direction. Only those that are among `timings` count anyway.
    reading.series.better = reading.series.unit == kSeconds ? Better::Lower : Better::Higher;
    if (timings.contains({reading.series.key.name, reading.series.key.metric})) {
      linked.add(reading.series, reading.value);
    }
  }
  return *link->value * analysis::geomean_ratio(linked.timings(), timings).value_or(1);
}

}  // namespace perfsheriff::tasks
