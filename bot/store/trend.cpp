#include "bot/store/trend.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/model/units.h"

namespace perfsheriff {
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

}  // namespace perfsheriff
