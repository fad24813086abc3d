#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "bot/analysis/review.h"
#include "bot/config/config.h"
#include "bot/store/series.h"

namespace perfsheriff {

struct WatchedSeries {
  StoredSeries stored;
  double threshold = 0;
  std::vector<Id> earlier_names;  // The series that it continues, the latest first.
};

// Those of `all` that are neither ignored nor continued by another.
std::vector<WatchedSeries> watched_series(const Config& config,
                                          const std::vector<StoredSeries>& all);

std::vector<Point> joined_points(Store& store, const WatchedSeries& watched,
                                 const PointWindow& window);
// The bounded window that a night's analysis reads (bot/analysis/suspect.h), up to `position`.
std::vector<Point> detection_window(Store& store, const WatchedSeries& watched,
                                    std::int64_t position);

// All points on the branch.
SeriesHistory history_of(Store& store, const WatchedSeries& watched);

// Takes the changes up to `position` as past and accepted, so that no night raises them.
void accept_history(Store& store, const Config& config, std::int64_t position);
// The same for imported series, each up to its last imported point. What the daemon itself has
// watched is never accepted this way.
void accept_imported(Store& store, const Config& config,
                     const std::map<SeriesKey, std::int64_t>& ends);

}  // namespace perfsheriff
