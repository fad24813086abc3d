#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bot/domain/series.h"
#include "bot/domain/task.h"
#include "bot/domain/watch.h"
#include "bot/store/store.h"

namespace perfsheriff {

struct StoredSeries {
  Id id = 0;
  Series series;
  Watch watch;
};

// Which of a series' points on the branch: the last `count` between two positions, both included.
struct Window {
  std::int64_t from = 0;
  std::int64_t to = std::numeric_limits<std::int64_t>::max();
  std::size_t count = std::numeric_limits<std::int32_t>::max();
  bool earliest = false;  // The first `count` instead.
};

namespace series {

std::optional<StoredSeries> find(Store& store, const SeriesKey& key);
std::optional<StoredSeries> numbered(Store& store, Id id);
std::vector<StoredSeries> all(Store& store);
std::vector<StoredSeries> on_testbed(Store& store, std::string_view testbed);
// All that share the testbed, the suite and the cell of `key`.
std::vector<StoredSeries> in_cell(Store& store, const SeriesKey& key);
// What those measured at the last nightly before `position`, less the ones that it skipped.
std::vector<Reading> readings_before(Store& store, const SeriesKey& key, std::int64_t position);
// Sets Aliases::renamed_from.
void set_renamed_from(Store& store, Id id, std::string_view name);
// Never moves it back.
void raise_baseline(Store& store, Id id, std::int64_t position);
void set_watch(Store& store, Id id, const Watch& watch);
// Forgets what all series remember of later positions, since those were force-pushed away.
void rewind(Store& store, std::int64_t position);

// Adds a point for each reading, and the series that are new. A point that is there is replaced.
void record(Store& store, const Nightly& nightly, std::span<const Reading> readings);
// Oldest by ancestry first.
std::vector<Point> points(Store& store, Id id, const Window& window = {});

}  // namespace series
}  // namespace perfsheriff
