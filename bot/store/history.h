// The history as it is analysed, with the configuration's rules applied: each series joined to the
// points that it had under earlier names, and the trend of each suite.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "bot/analysis/change_points.h"
#include "bot/config/config.h"
#include "bot/model/series.h"
#include "bot/store/series.h"
#include "bot/store/store.h"

namespace perfsheriff::store {

struct WatchedSeries {
  StoredSeries stored;
  double threshold = 0;
  std::vector<Id> earlier_names;  // The series that were renamed to this one, latest first.
};

// The series in `all` that are neither ignored nor renamed to another.
std::vector<WatchedSeries> watched_series(const Config& config,
                                          const std::vector<StoredSeries>& all);

// The points of the series and of its earlier names, oldest first.
std::vector<Point> joined_points(Store& store, const WatchedSeries& watched,
                                 const PointWindow& window);
// The bounded window of points up to `position` that the detector (bot/analysis/detector.h) reads:
// the most recent points, and the first few after the baseline.
std::vector<Point> detection_window(Store& store, const WatchedSeries& watched,
                                    std::int64_t position);

// All points on the branch.
analysis::SeriesHistory history_of(Store& store, const WatchedSeries& watched);

// Accepts all changes up to `position` as past, so that the detector never raises them.
void accept_history(Store& store, const Config& config, std::int64_t position);
// The same for imported series, each up to its last imported point in `ends`. Changes after the
// first nightly that the daemon itself scheduled are never accepted this way.
void accept_imported(Store& store, const Config& config,
                     const std::map<SeriesKey, std::int64_t>& ends);

// The trend of each suite: the geometric mean of its timings from nightly to nightly.
//
// A plain geometric mean jumps whenever a benchmark is added or removed. So the trend is a chained
// index: each nightly multiplies it by the geometric mean of the ratios of each timing to its own
// previous value. A timing counts from its second value to its last. In between, a nightly at which
// it has no value counts as no change, so a failed run leaves no lasting error.

struct TrendPoint {
  Nightly nightly;
  double level = 1;  // Relative to the trend's first point: 1.1 is 10% more time.
};

// All cells of one suite on one testbed.
struct SuiteTrend {
  std::string suite;
  std::string testbed;
  std::size_t timings = 0;         // How many series have contributed.
  std::vector<TrendPoint> points;  // Oldest first. There are at least two.

  // From the first point to the last, as a fraction: 0.1 is 10% slower.
  double change() const { return points.back().level - 1; }
};

// The trends over the nightlies on the branch from the position `from` on, ordered by suite and
// testbed. Only the times that a harness reports count, unless the rules ignore them.
//
// If that would read more than about `max_points`, evenly spaced nightlies are read instead of all.
// The levels at those are the same, unless timings came or went in between.
std::vector<SuiteTrend> suite_trends(Store& store, const Config& config, std::int64_t from,
                                     std::size_t max_points = 2'000'000);

}  // namespace perfsheriff::store
