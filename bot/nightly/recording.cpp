#include "bot/nightly/recording.h"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "bot/analysis/aggregates.h"
#include "bot/cases/follow_up.h"
#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "bot/nightly/polling.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/status.h"
#include "bot/tasks/derive.h"
#include "bot/tasks/renames.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::nightly {
namespace {

// The status of a series that has no reading tonight. Unset if its cell did not run at all.
std::optional<Status> status_of_missing(const SeriesKey& key, const Task& task) {
  const auto& answer = std::get<MeasureAnswer>(*task.answer);
  const auto is_its_cell = [&](const SuiteCell& suite_cell) {
    return is_same_cell(key, suite_cell.workload);
  };
  if (std::ranges::none_of(task.cells, is_its_cell)) return std::nullopt;
  for (const CellFailure& failure : answer.failures) {
    if (!is_same_cell(key, failure)) continue;
    if (failure.discarded) return std::nullopt;
    if (failure.status == Status::Skipped) continue;  // The cell ran, but without this series.
    return failure.at_build ? std::nullopt : std::optional(failure.status);
  }
  // A failed benchmark has one reading, and not one for each of its metrics.
  for (const Reading& reading : answer.readings) {
    const SeriesKey& other = reading.series.key;
    if (!reading.value && other.name == key.name && is_same_cell(key, other)) {
      return reading.status;
    }
  }
  return Status::Skipped;
}

// Readings for the series that were there before and are missing tonight, because their suite
// failed or because they have vanished.
std::vector<Reading> missing_readings(const tasks::EventContext& context, const Nightly& nightly,
                                      const Task& task) {
  std::set<SeriesKey> reported;
  for (const Reading& reading : std::get<MeasureAnswer>(*task.answer).readings) {
    reported.insert(reading.series.key);
  }
  std::vector<Reading> missing;
  for (const store::StoredSeries& stored : store::series::on_testbed(context.store, task.testbed)) {
    if (reported.contains(stored.series.key)) continue;
    // A series that has been missing for two nights is gone, and gets no more points.
    const std::vector<Point> last =
        store::series::points(context.store, stored.id, {.to = nightly.position - 1, .count = 2});
    if (std::ranges::count(last, Status::Skipped, &Point::status) == std::ssize(last)) continue;
    // A derived series does not fail: its benchmarks do.
    const std::optional<Status> status = status_of_missing(stored.series.key, task);
    if (status && (status == Status::Skipped || !is_derived(stored.series.key))) {
      missing.push_back({.series = stored.series, .status = *status});
    }
  }
  return missing;
}

// The readings that the harnesses reported, by cell.
std::map<CellKey, std::vector<const Reading*>> reported_by_cell(std::span<const Reading> readings) {
  std::map<CellKey, std::vector<const Reading*>> cells;
  for (const Reading& reading : readings) {
    const SeriesKey& key = reading.series.key;
    if (!is_derived(key)) cells[key.cell_key()].push_back(&reading);
  }
  return cells;
}

std::vector<Reading> geomean_readings(const tasks::EventContext& context, const Nightly& nightly,
                                      std::span<const Reading> readings) {
  std::vector<Reading> means;
  for (const auto& [cell, own] : reported_by_cell(readings)) {
    const Series series = analysis::geomean_series(cell);
    analysis::TimingCollector collector;
    for (const Reading* reading : own) {
      if (policy_for(context.config, reading->series.key).ignore) continue;
      collector.add(reading->series, reading->value);
    }
    const analysis::Timings& timings = collector.timings();
    if (timings.size() < analysis::kMinGeomeanTimings ||
        policy_for(context.config, series.key).ignore)
      continue;
    means.push_back({.series = series,
                     .value = tasks::geomean_index(context.store, cell, nightly.position, timings)
                                  .value_or(analysis::geometric_mean(timings))});
  }
  return means;
}

std::set<SeriesKey> benchmarks_with_values(std::span<const Reading> readings) {
  std::set<SeriesKey> benchmarks;
  for (const Reading& reading : readings) {
    const SeriesKey& key = reading.series.key;
    if (!reading.value || is_derived(key)) continue;
    benchmarks.insert({key.testbed, key.suite, key.cell, key.name});
  }
  return benchmarks;
}

// A usage is compared only between runs of the same benchmarks. So where those have changed since
// its last value, a new baseline starts.
void restart_usage_baselines(store::Store& store, const Nightly& nightly,
                             std::span<const Reading> readings) {
  constexpr std::size_t kPointsRead = 8;
  const std::set<SeriesKey> tonight = benchmarks_with_values(readings);
  for (const Reading& reading : readings) {
    if (!usage_of(reading.series.key)) continue;
    const Id id = store::series::find(store, reading.series.key).value().id;
    std::vector<Point> earlier =
        store::series::points(store, id, {.to = nightly.position - 1, .count = kPointsRead});
    std::erase_if(earlier, [](const Point& point) { return !point.value; });
    const CellKey cell = reading.series.key.cell_key();
    const auto in_cell = [&](const SeriesKey& key) { return is_same_cell(key, cell); };
    if (earlier.empty()) continue;
    const std::set<SeriesKey> before = benchmarks_with_values(
        store::series::readings_before(store, cell, earlier.back().position + 1));
    if (!std::ranges::equal(before, tonight | std::views::filter(in_cell))) {
      store::series::raise_baseline(store, id, nightly.position);
    }
  }
}

std::string describe_failures(const std::vector<CellFailure>& failures) {
  std::vector<std::string> lines;
  for (const CellFailure& failure : failures) {
    const std::string line = describe(failure);
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return join(lines, "\n");
}

store::Night::State night_state(const MeasureAnswer& answer) {
  // Some harnesses report a failure as a negative time.
  const auto is_valid = [](const Reading& reading) {
    return reading.value && !is_derived(reading.series.key) &&
           (*reading.value >= 0 || reading.series.unit != kSeconds);
  };
  if (std::ranges::any_of(answer.readings, is_valid)) return store::Night::State::Measured;
  const bool unbuilt =
      !answer.failures.empty() && std::ranges::all_of(answer.failures, &CellFailure::at_build);
  return unbuilt ? store::Night::State::BuildFailed : store::Night::State::RunFailed;
}

std::vector<Nightly> all_on_branch(store::Store& store) {
  using Limits = std::numeric_limits<std::int64_t>;
  return store::nightlies::between(store, Limits::min(), Limits::max());
}

std::optional<double> value_at(store::Store& store, const SeriesKey& key, const std::string& unit,
                               std::int64_t position) {
  const std::optional<store::StoredSeries> stored = store::series::find(store, key);
  if (!stored || stored->series.unit != unit) return std::nullopt;
  const std::vector<Point> points = store::series::points(store, stored->id, {position, position});
  return points.empty() ? std::nullopt : points.back().value;
}

// The reading's chain-linked value. Unset if the anchor has no value in this job or in the history.
std::optional<double> linked_value(const tasks::EventContext& context, const Reading& reading,
                                   const Nightly& anchor) {
  if (!reading.anchor) return std::nullopt;
  SeriesKey key = reading.series.key;
  std::optional<double> level = value_at(context.store, key, reading.series.unit, anchor.position);
  if (!level) {
    key.name = policy_for(context.config, key).renamed_from.value_or(key.name);
    level = value_at(context.store, key, reading.series.unit, anchor.position);
  }
  if (!level) return std::nullopt;
  // A ratio is meaningless with zero or a change of sign, so use the difference.
  if (*level * *reading.anchor <= 0) return *level + (*reading.value - *reading.anchor);
  return *reading.value * (*level / *reading.anchor);
}

}  // namespace

// A machine's fault may have passed, and a failed command may have been fixed in the configuration.
bool needs_measuring(const std::optional<store::Night>& night, const std::string& plan) {
  if (!night || night->state == store::Night::State::Fault ||
      night->state == store::Night::State::Skipped)
    return true;
  return !night->problem.empty() && night->plan != plan;
}

void record_night(const tasks::EventContext& context, const Nightly& nightly, const Task& task) {
  store::Night night{.nightly = nightly.id,
                     .testbed = task.testbed,
                     .plan = store::plan_hash(task.cells),
                     .state = store::Night::State::Fault,
                     .problem = task.failure.message,
                     .updated_at = context.now};
  const std::string label = label_of(nightly.revision);
  if (task.answer) {
    const auto& answer = std::get<MeasureAnswer>(*task.answer);
    store::series::record(context.store, nightly, missing_readings(context, nightly, task));
    const std::vector<Reading> readings = chained_readings(context, task);
    store::series::record(context.store, nightly, readings);
    store::series::record(context.store, nightly, geomean_readings(context, nightly, readings));
    restart_usage_baselines(context.store, nightly, readings);
    tasks::record_renames(context.store, context.config, nightly, answer.readings, answer.failures);
    store::nightlies::learn_commit(context.store, nightly.id, answer.commit);
    night.state = night_state(answer);
    night.problem = describe_failures(answer.failures);
    if (night.state != store::Night::State::Measured && night.problem.empty()) {
      night.problem = "no benchmark gave a valid value";
    }
    night.fingerprint = answer.fingerprint;
    night.canaries = answer.canaries;
    const auto is_reported = [](const Reading& one) { return !is_derived(one.series.key); };
    if (const auto count = std::ranges::count_if(readings, is_reported); count > 0) {
      log::info("nightly {}: stored {}", label,
                pluralize(static_cast<std::size_t>(count), "result"));
    }
  }
  if (!night.problem.empty()) log::warning("nightly {}: {}", label, night.problem);
  store::nightlies::save_night(context.store, night);
}

void on_nightly_measured(const tasks::EventContext& context, const Task& task) {
  if (task.state == TaskState::Cancelled) return;  // A newer nightly has replaced it.
  const Nightly nightly = store::nightlies::get(context.store, task.owner.id);
  record_night(context, nightly, task);
  // Detection is a separate event, so that it runs without holding the store's write lock.
  const store::Night::State state =
      store::nightlies::night(context.store, nightly.id, task.testbed)->state;
  if (state == store::Night::State::Measured)
    store::status_entries::set(context.store, store::StatusEntry::Name::GoodNight, {context.now});
  check_for_stall(context);
  if (state == store::Night::State::Measured || state == store::Night::State::RunFailed) {
    store::inbox::add(context.store, store::event::NightStored{nightly.id, task.testbed});
  }
  if (state == store::Night::State::Measured) cases::schedule_case_updates(context);
}

MeasureRequest measure_request(const tasks::EventContext& context, const Nightly& nightly,
                               const std::string& testbed) {
  MeasureRequest request{nightly.revision};
  if (!tasks::is_ephemeral(context.config, testbed)) return request;
  // The anchor is the nearest earlier nightly that was measured. A backfill may have only later
  // ones, and then takes the nearest of those.
  std::vector<Nightly> others = all_on_branch(context.store);
  std::reverse(others.begin(),
               std::ranges::lower_bound(others, nightly.position, {}, &Nightly::position));
  const auto anchor = std::ranges::find_if(others, [&](const Nightly& other) {
    const std::optional<store::Night> night =
        store::nightlies::night(context.store, other.id, testbed);
    return other.id != nightly.id && night && night->state == store::Night::State::Measured;
  });
  if (anchor != others.end()) request.anchor = anchor->revision;
  return request;
}

std::vector<Reading> chained_readings(const tasks::EventContext& context, const Task& task) {
  std::vector<Reading> readings = std::get<MeasureAnswer>(*task.answer).readings;
  const std::optional<Revision>& revision = std::get<MeasureRequest>(task.request).anchor;
  if (!revision) return readings;
  const std::vector<Nightly> all = all_on_branch(context.store);
  const auto anchor = std::ranges::find_if(
      all, [&](const Nightly& one) { return build_id(one.revision) == build_id(*revision); });
  if (anchor == all.end()) return readings;

  std::map<std::string, std::vector<double>> scales;  // Linked value / raw value, by unit.
  std::vector<Reading*> unlinked;
  for (Reading& reading : readings) {
    if (!reading.value) continue;
    const std::optional<double> linked = linked_value(context, reading, *anchor);
    if (!linked) {
      unlinked.push_back(&reading);
      continue;
    }
    if (*linked * *reading.value > 0)
      scales[reading.series.unit].push_back(*linked / *reading.value);
    reading.value = linked;
  }
  // A series that is new, or back after a failure, is scaled by the median factor of the series
  // with the same unit. If that is wrong, it raises a signal, and the rerun corrects the chain.
  std::map<std::string, double> typical;
  for (const auto& [unit, all_scales] : scales) typical[unit] = median_of(all_scales);
  for (Reading* reading : unlinked) {
    *reading->value *= typical.try_emplace(reading->series.unit, 1).first->second;
  }
  return readings;
}

}  // namespace perfsheriff::nightly
