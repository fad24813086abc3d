#include "bot/cases/chain.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "bot/config/rules.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/benches.h"
#include "core/base/median.h"

namespace perfsheriff {
namespace {

std::vector<Nightly> all_on_branch(Store& store) {
  using Limits = std::numeric_limits<std::int64_t>;
  return nightlies::between(store, Limits::min(), Limits::max());
}

// A version's commit may have been learnt since.
bool is_same_nightly(const Revision& one, const Revision& other) {
  return is_published(one) ? one.version == other.version : one.commit == other.commit;
}

std::optional<double> value_at(Store& store, const SeriesKey& key, const std::string& unit,
                               std::int64_t position) {
  const std::optional<StoredSeries> stored = series::find(store, key);
  if (!stored || stored->series.unit != unit) return std::nullopt;
  const std::vector<Point> points = series::points(store, stored->id, {position, position});
  return points.empty() ? std::nullopt : points.back().value;
}

// Unset if the reading has no ratio, or the chain nothing to hang it on.
std::optional<double> linked_value(const Step& step, const Reading& reading,
                                   const Nightly& anchor) {
  if (!reading.anchor) return std::nullopt;
  SeriesKey key = reading.series.key;
  std::optional<double> level = value_at(step.store, key, reading.series.unit, anchor.position);
  if (!level) {
    key.name = policy_for(step.config, key).renamed_from.value_or(key.name);
    level = value_at(step.store, key, reading.series.unit, anchor.position);
  }
  if (!level) return std::nullopt;
  // Zero, or a change of sign, has no ratio.
  if (*level * *reading.anchor <= 0) return *level + (*reading.value - *reading.anchor);
  return *reading.value * (*level / *reading.anchor);
}

}  // namespace

MeasureRequest measure_request(const Step& step, const Nightly& nightly,
                               const std::string& testbed) {
  MeasureRequest request{nightly.revision};
  if (!is_ephemeral(step.config, testbed)) return request;
  // The nearest earlier one. A backfill may find only later ones, and hangs its start on those.
  std::vector<Nightly> others = all_on_branch(step.store);
  std::reverse(others.begin(),
               std::ranges::lower_bound(others, nightly.position, {}, &Nightly::position));
  const auto anchor = std::ranges::find_if(others, [&](const Nightly& other) {
    const std::optional<Night> night = nightlies::night(step.store, other.id, testbed);
    return other.id != nightly.id && night && night->state == Night::State::Measured;
  });
  if (anchor != others.end()) request.anchor = anchor->revision;
  return request;
}

std::vector<Reading> chained_readings(const Step& step, const Task& task) {
  std::vector<Reading> readings = std::get<MeasureAnswer>(*task.answer).readings;
  const std::optional<Revision>& revision = std::get<MeasureRequest>(task.request).anchor;
  if (!revision) return readings;
  const std::vector<Nightly> all = all_on_branch(step.store);
  const auto anchor = std::ranges::find_if(
      all, [&](const Nightly& one) { return is_same_nightly(one.revision, *revision); });
  if (anchor == all.end()) return readings;

  std::map<std::string, std::vector<double>> scales;  // From tonight's machine, by unit.
  std::vector<Reading*> unlinked;
  for (Reading& reading : readings) {
    if (!reading.value) continue;
    const std::optional<double> linked = linked_value(step, reading, *anchor);
    if (!linked) {
      unlinked.push_back(&reading);
      continue;
    }
    if (*linked * *reading.value > 0)
      scales[reading.series.unit].push_back(*linked / *reading.value);
    reading.value = linked;
  }
  // One that is new, or back after a failure, is scaled like its neighbours. Where that is wrong it
  // raises a suspicion, and the rerun mends it.
  std::map<std::string, double> typical;
  for (const auto& [unit, all_scales] : scales) typical[unit] = median_of(all_scales);
  for (Reading* reading : unlinked) {
    *reading->value *= typical.try_emplace(reading->series.unit, 1).first->second;
  }
  return readings;
}

std::optional<double> mend_chain(Store& store, const Case& c, const Signal& signal) {
  const std::optional<StoredSeries> stored = series::find(store, signal.series.key);
  if (!stored || !signal.rerun || !signal.rerun->change) return std::nullopt;
  std::vector<Point> points = series::points(store, stored->id, {.from = c.base.position});
  std::erase_if(points, [](const Point& point) { return !point.value; });
  const auto affected = std::ranges::find(points, c.affected.id, &Point::nightly);
  if (affected == points.end() || points.front().nightly != c.base.id) return std::nullopt;
  const double measured = *points.front().value * (1 + *signal.rerun->change);
  if (measured <= 0 || *affected->value <= 0) return std::nullopt;

  // Nothing tells which link erred, so each takes an equal share. Later points hang on the last.
  const double error = measured / *affected->value;
  constexpr double kRounding = 1e-9;
  if (std::abs(error - 1) < kRounding) return affected->value;
  const auto links = static_cast<double>(affected - points.begin());
  for (std::size_t index = 1; index < points.size(); ++index) {
    const Point& point = points[index];
    const double share = std::min(static_cast<double>(index) / links, 1.0);
    const Reading mended{.series = stored->series,
                         .value = *point.value * std::pow(error, share),
                         .spread = point.spread};
    series::record(store, {.id = point.nightly, .position = point.position}, {&mended, 1});
  }
  return measured;
}

}  // namespace perfsheriff
