#include "bot/store/history.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/model/units.h"

namespace perfsheriff::store {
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
  for (const auto& change : analysis::find_changes(values, watched.threshold)) {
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
      joined_points(store, watched, {.to = position, .count = analysis::kRecentPoints});
  const std::int64_t baseline = watched.stored.detector_state.baseline;
  if (recent.size() < analysis::kRecentPoints || recent.front().position <= baseline) return recent;
  std::vector<Point> window = joined_points(store, watched,
                                            {.from = baseline,
                                             .to = recent.front().position - 1,
                                             .count = analysis::kAnchorPoints,
                                             .earliest = true});
  window.insert(window.end(), recent.begin(), recent.end());
  return window;
}

analysis::SeriesHistory history_of(Store& store, const WatchedSeries& watched) {
  const Series& series = watched.stored.series;
  analysis::SeriesHistory history{full_name_of(series.key), series.key, series.unit, series.better,
                                  watched.threshold};
  for (const Point& point : joined_points(store, watched, {})) {
    history.commits.push_back(to_string(nightlies::build_of(store, point.nightly)));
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
      analysis::accept_change(stored.detector_state, change);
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
      if (change > stored.detector_state.baseline)
        analysis::accept_change(stored.detector_state, change);
    }
    // The detector cannot yet locate a step in the last few points, but it must be accepted too.
    stored.detector_state.baseline = end;
    series::set_detector_state(store, stored.id, stored.detector_state);
  }
}

namespace {

// One nightly's link in a suite's chain.
struct ChainLink {
  bool measured = false;
  double log_ratios = 0;  // The sum over the timings that have a value here and an earlier one.
  int timings = 0;        // How many timings count here.
};

struct SuiteChain {
  Id newest_series = 0;
  std::size_t timings = 0;
  std::vector<ChainLink> links;  // One for each nightly that is read.
};

// By suite and testbed.
using SuiteChains = std::map<std::pair<std::string, std::string>, SuiteChain>;

struct ChainedTiming {
  SuiteChain* chain = nullptr;  // Null if the series does not count.
  double value = 0;             // Its latest value so far, or 0.
  std::size_t link = 0;         // Where that value was measured.
  bool counted = false;

  void add(std::size_t at, double next) {
    chain->links[at].measured = true;
    if (value > 0) {
      chain->links[at].log_ratios += std::log(next) - std::log(value);
      while (link < at) ++chain->links[++link].timings;
      if (!std::exchange(counted, true)) ++chain->timings;
    }
    value = next;
    link = at;
  }
};

// Adds a chain for each suite that has timings. The result is indexed by the id of a series.
std::vector<ChainedTiming> find_timings(Store& store, const Config& config, SuiteChains& chains) {
  const std::vector<ListedSeries> all = browse::all_series(store);
  std::vector<ChainedTiming> timings(all.empty() ? 0 : static_cast<std::size_t>(all.back().id) + 1);
  for (const auto& [id, series] : all) {
    if (series.unit != kSeconds || is_derived(series.key)) continue;
    const SeriesPolicy policy = policy_for(config, series.key);
    if (policy.ignore || policy.better.value_or(series.better) != Better::Lower) continue;
    SuiteChain& chain = chains[{series.key.suite, series.key.testbed}];
    chain.newest_series = id;
    timings[static_cast<std::size_t>(id)].chain = &chain;
  }
  return timings;
}

// Keeps `count` evenly spaced nightlies. A suite may have been measured at none of those, so the
// first and last nightly of its newest series are kept too.
void thin_out(std::vector<Nightly>& builds, std::size_t count, Store& store,
              const SuiteChains& chains) {
  if (builds.size() <= count) return;
  std::set<Id> kept;
  for (std::size_t at = 0; at < count; ++at) {
    kept.insert(builds[at * (builds.size() - 1) / (count - 1)].id);
  }
  for (const auto& [name, chain] : chains) {
    for (const bool earliest : {true, false}) {
      const PointWindow end{.from = builds.front().position, .count = 1, .earliest = earliest};
      for (const Point& point : series::points(store, chain.newest_series, end)) {
        kept.insert(point.nightly);
      }
    }
  }
  std::erase_if(builds, [&](const Nightly& build) { return !kept.contains(build.id); });
}

std::vector<TrendPoint> chained_levels(const SuiteChain& chain,
                                       const std::vector<Nightly>& builds) {
  std::vector<TrendPoint> points;
  double log_level = 0;
  for (std::size_t at = 0; at < builds.size(); ++at) {
    const ChainLink& link = chain.links[at];
    if (link.timings > 0) log_level += link.log_ratios / link.timings;
    if (link.measured) points.push_back({builds[at], std::exp(log_level)});
  }
  return points;
}

}  // namespace

std::vector<SuiteTrend> suite_trends(Store& store, const Config& config, std::int64_t from,
                                     std::size_t max_points) {
  SuiteChains chains;
  std::vector<ChainedTiming> timings = find_timings(store, config, chains);
  if (chains.empty()) return {};
  std::vector<Nightly> builds =
      nightlies::between(store, from - 1, std::numeric_limits<std::int64_t>::max());
  thin_out(builds, std::max<std::size_t>(max_points / timings.size(), 2), store, chains);

  for (auto& [name, chain] : chains) chain.links.resize(builds.size());
  for (std::size_t at = 0; at < builds.size(); ++at) {
    for (const auto& [id, status, value] : browse::values_at(store, builds[at].id)) {
      // A running daemon may have added a series since they were listed.
      const auto index = static_cast<std::size_t>(id);
      if (index < timings.size() && timings[index].chain != nullptr && value > 0) {
        timings[index].add(at, *value);
      }
    }
  }
  std::vector<SuiteTrend> trends;
  for (const auto& [name, chain] : chains) {
    if (chain.timings == 0) continue;
    trends.push_back({name.first, name.second, chain.timings, chained_levels(chain, builds)});
  }
  return trends;
}

}  // namespace perfsheriff::store
