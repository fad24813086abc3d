// The tables `series` and `points`: the history of every benchmark.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bot/model/series.h"
#include "bot/model/signal.h"
#include "bot/model/task.h"
#include "bot/store/store.h"

namespace perfsheriff::store {

struct StoredSeries {
  Id id = 0;
  Series series;
  DetectorState detector_state;
};

// Selects a series' points on the branch: the last `count` between two positions, both included.
struct PointWindow {
  std::int64_t from = 0;
  std::int64_t to = std::numeric_limits<std::int64_t>::max();
  std::size_t count = std::numeric_limits<std::int32_t>::max();
  bool earliest = false;  // Take the first `count` instead.
};

namespace series {

std::optional<StoredSeries> find(Store& store, const SeriesKey& key);
std::optional<StoredSeries> find_by_id(Store& store, Id id);
std::vector<StoredSeries> all(Store& store);
std::vector<StoredSeries> on_testbed(Store& store, std::string_view testbed);
// The series that have the testbed, suite and cell of `key`.
std::vector<StoredSeries> in_cell(Store& store, const CellKey& key);
// The readings of those series at the last nightly before `position`, without skipped ones.
std::vector<Reading> readings_before(Store& store, const CellKey& key, std::int64_t position);
// Sets Aliases::renamed_from.
void set_renamed_from(Store& store, Id id, std::string_view name);
// Moves the series' baseline forward to `position`. It never moves backwards.
void raise_baseline(Store& store, Id id, std::int64_t position);
void set_detector_state(Store& store, Id id, const DetectorState& detector_state);
// Call after a force-push. Clears what each detector state says about later positions.
void rewind(Store& store, std::int64_t position);

// Stores a point for each reading, replacing any existing one, and adds the series that are new.
void record(Store& store, const Nightly& nightly, std::span<const Reading> readings);
// Oldest first by ancestry.
std::vector<Point> points(Store& store, Id id, const PointWindow& window = {});

}  // namespace series

struct ListedSeries {
  Id id = 0;
  Series series;  // Without its selector.
};

struct SeriesValue {
  Id series = 0;
  Status status = Status::Ok;
  std::optional<double> value;
};

// Two successive nightlies between which a testbed's fingerprint changed.
struct MachineShift {
  Id before = 0;
  Id after = 0;
};

// Queries across all series, for the dashboard. Points are stored series by series, so these use
// the index by nightly, and read only the columns that describe a series.
namespace browse {

// Both are ordered by series id.
std::vector<ListedSeries> all_series(Store& store);
std::vector<SeriesValue> values_at(Store& store, Id nightly);
// Each series' id and benchmark, for a search that needs no more of them.
std::vector<std::pair<Id, std::string>> benchmark_names(Store& store);
// The series of the same suite and benchmark, over all metrics, cells and testbeds.
std::vector<Id> same_benchmark(Store& store, const SeriesKey& key, std::size_t count);
std::size_t count_series(Store& store);

// The nightlies on the branch that have points, newest first by ancestry.
std::vector<Nightly> measured_builds(Store& store, std::size_t count,
                                     const Nightly* before = nullptr);
// Finds a nightly by its version or a prefix of its SHA. Throws bad input unless exactly one
// matches.
Nightly build_named(Store& store, std::string_view name);

// The nightlies that were scheduled on the testbed, newest first.
std::vector<Id> nightlies_on(Store& store, std::string_view testbed, std::size_t count);
// Newest first.
std::vector<MachineShift> machine_shifts(Store& store, std::string_view testbed, std::size_t count);
// The testbeds that have series, whether or not they are still configured.
std::vector<std::string> testbeds(Store& store);

}  // namespace browse

}  // namespace perfsheriff::store
