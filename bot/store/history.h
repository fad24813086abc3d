// The history of a series as the detector reads it: with the configuration's rules applied, and
// joined to the points that it had under earlier names.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "bot/analysis/change_points.h"
#include "bot/config/config.h"
#include "bot/store/series.h"

namespace perfsheriff {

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
SeriesHistory history_of(Store& store, const WatchedSeries& watched);

// Accepts all changes up to `position` as past, so that the detector never raises them.
void accept_history(Store& store, const Config& config, std::int64_t position);
// The same for imported series, each up to its last imported point in `ends`. Changes after the
// first nightly that the daemon itself scheduled are never accepted this way.
void accept_imported(Store& store, const Config& config,
                     const std::map<SeriesKey, std::int64_t>& ends);

}  // namespace perfsheriff
