#include "bot/store/history.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/config/rules.h"
#include "bot/store/nightlies.h"

namespace perfsheriff {
namespace {

// Follows renames back from a series. Stops if the rules form a cycle.
std::vector<const StoredSeries*> earlier_names_of(
    const Config& config, const StoredSeries& stored, const std::set<SeriesKey>& keys,
    const std::map<SeriesKey, const StoredSeries*>& by_key) {
  std::vector<const StoredSeries*> earlier;
  const SeriesKey* key = &stored.series.key;
  std::set<std::string_view> seen{key->name};
  while ((key = former_series(config, *key, keys)) != nullptr && seen.insert(key->name).second) {
    const StoredSeries* found = by_key.at(*key);
    if (found->series.unit == stored.series.unit) earlier.push_back(found);
  }
  return earlier;
}

std::string full_name_of(const SeriesKey& key) {
  const std::string cell = key.cell.empty() ? "" : " (" + label_of(key.cell) + ")";
  return fmt::format("{} {}{} {} {}", key.testbed, key.suite, cell, key.name, key.metric);
}

std::vector<std::int64_t> changes_up_to(Store& store, const WatchedSeries& watched,
                                        std::int64_t position) {
  std::vector<Point> points = joined_points(store, watched, {.to = position});
  std::erase_if(points, [](const Point& point) { return !point.value; });
  std::vector<double> values;
  values.reserve(points.size());
  for (const Point& point : points) values.push_back(*point.value);
  std::vector<std::int64_t> positions;
  for (const auto& change : find_changes(values, watched.threshold)) {
    // A creep has no definite end, so it is accepted up to the last point.
    positions.push_back((change.gradual ? points.back() : points[change.index]).position);
  }
  return positions;
}

}  // namespace

std::vector<WatchedSeries> watched_series(const Config& config,
                                          const std::vector<StoredSeries>& all) {
  std::map<SeriesKey, const StoredSeries*> by_key;
  for (const StoredSeries& stored : all) by_key[stored.series.key] = &stored;
  std::vector<WatchedSeries> watched;
  std::set<Id> continued;
  std::set<SeriesKey> keys;  // Filled at the first rename.
  for (const StoredSeries& stored : all) {
    const SeriesPolicy policy = policy_for(config, stored.series.key);
    if (policy.ignore) continue;
    WatchedSeries& one = watched.emplace_back(WatchedSeries{stored, policy.threshold});
    one.stored.series.better = policy.better.value_or(stored.series.better);
    if (!policy.renamed_from) continue;
    if (keys.empty()) {
      for (const StoredSeries& other : all) keys.insert(other.series.key);
    }
    for (const StoredSeries* earlier : earlier_names_of(config, stored, keys, by_key)) {
      one.earlier_names.push_back(earlier->id);
      continued.insert(earlier->id);
      if (earlier->detector_state.baseline > one.stored.detector_state.baseline)
        one.stored.detector_state = earlier->detector_state;
    }
  }
  std::erase_if(watched,
                [&](const WatchedSeries& one) { return continued.contains(one.stored.id); });
  return watched;
}

std::vector<Point> joined_points(Store& store, const WatchedSeries& watched,
                                 const PointWindow& window) {
  std::vector<Point> points = series::points(store, watched.stored.id, window);
  if (watched.earlier_names.empty()) return points;
  for (const Id id : watched.earlier_names) {
    std::ranges::copy_if(series::points(store, id, window), std::back_inserter(points),
                         [](const Point& point) { return point.status != Status::Skipped; });
  }
  // If two names have a point at one position, the later name's point is kept.
  std::ranges::stable_sort(points, {}, &Point::position);
  points.erase(std::ranges::unique(points, {}, &Point::position).begin(), points.end());
  if (points.size() <= window.count) return points;
  const auto kept = window.earliest ? std::span(points).first(window.count)
                                    : std::span(points).last(window.count);
  return {kept.begin(), kept.end()};
}

std::vector<Point> detection_window(Store& store, const WatchedSeries& watched,
                                    std::int64_t position) {
  std::vector<Point> recent =
      joined_points(store, watched, {.to = position, .count = kRecentPoints});
  const std::int64_t baseline = watched.stored.detector_state.baseline;
  if (recent.size() < kRecentPoints || recent.front().position <= baseline) return recent;
  std::vector<Point> window = joined_points(store, watched,
                                            {.from = baseline,
                                             .to = recent.front().position - 1,
                                             .count = kAnchorPoints,
                                             .earliest = true});
  window.insert(window.end(), recent.begin(), recent.end());
  return window;
}

SeriesHistory history_of(Store& store, const WatchedSeries& watched) {
  const Series& series = watched.stored.series;
  SeriesHistory history{full_name_of(series.key), series.key, series.unit, series.better,
                        watched.threshold};
  for (const Point& point : joined_points(store, watched, {})) {
    history.commits.push_back(nightlies::commit_of(store, point.nightly));
    history.values.push_back(point.value);
  }
  return history;
}

void accept_history(Store& store, const Config& config, std::int64_t position) {
  std::map<Id, std::vector<std::int64_t>> changes;
  for (const WatchedSeries& watched : watched_series(config, series::all(store))) {
    changes[watched.stored.id] = changes_up_to(store, watched, position);
  }
  Transaction transaction(store);
  transaction.lock();
  for (StoredSeries& stored : series::all(store)) {
    if (changes[stored.id].empty()) continue;
    for (const std::int64_t change : changes[stored.id])
      accept_change(stored.detector_state, change);
    series::set_detector_state(store, stored.id, stored.detector_state);
  }
  transaction.commit();
}

void accept_imported(Store& store, const Config& config,
                     const std::map<SeriesKey, std::int64_t>& ends) {
  const std::optional<WatchedRange> daemon = nightlies::watched(store);
  for (const auto& [key, last] : ends) {
    const std::int64_t end = daemon ? std::min(last, daemon->first) : last;
    StoredSeries stored = series::find(store, key).value();
    if (end <= stored.detector_state.baseline) continue;
    const WatchedSeries watched{stored, policy_for(config, key).threshold};
    for (const std::int64_t change : changes_up_to(store, watched, end)) {
      if (change > stored.detector_state.baseline) accept_change(stored.detector_state, change);
    }
    // The detector cannot yet locate a step in the last few points, but it must be accepted too.
    stored.detector_state.baseline = end;
    series::set_detector_state(store, stored.id, stored.detector_state);
  }
}

}  // namespace perfsheriff
