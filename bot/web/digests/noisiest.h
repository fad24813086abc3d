// A series' noise takes its last 32 points, which for all of a large store is too much for a page.
// So a fixed number of the latest points picks out the restless series, and only those are judged.
// Up to some 3,000 series that number covers all 32 nights.
#pragma once

#include <cstddef>
#include <vector>

#include "bot/analysis/suspect.h"
#include "bot/cases/history.h"
#include "bot/web/visit.h"

namespace perfsheriff::web {

struct NoisySeries {
  WatchedSeries watched;
  std::vector<Point> points;  // Its latest.
  Noise noise;
};

// Those that are too noisy for their thresholds first. None that the rules ignore.
std::vector<NoisySeries> noisiest_series(const Visit& visit, std::size_t count);

}  // namespace perfsheriff::web
