#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/series.h"
#include "bot/model/signal.h"
#include "bot/model/task.h"
#include "bot/store/store.h"

namespace perfsheriff {

struct StoredSeries {
  Id id = 0;
  Series series;
  DetectorState detector_state;
};

// Which of a series' points on the branch: the last `count` between two positions, both included.
struct PointWindow {
  std::int64_t from = 0;
  std::int64_t to = std::numeric_limits<std::int64_t>::max();
  std::size_t count = std::numeric_limits<std::int32_t>::max();
  bool earliest = false;  // The first `count` instead.
};

namespace series {

std::optional<StoredSeries> find(Store& store, const SeriesKey& key);
std::optional<StoredSeries> find_by_id(Store& store, Id id);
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
void set_detector_state(Store& store, Id id, const DetectorState& detector_state);
// Forgets what all series remember of later positions, since those were force-pushed away.
void rewind(Store& store, std::int64_t position);

// Adds a point for each reading, and the series that are new. A point that is there is replaced.
void record(Store& store, const Nightly& nightly, std::span<const Reading> readings);
// Oldest by ancestry first.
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

// A night whose machine was not as on the night before.
struct MachineShift {
  Id before = 0;
  Id after = 0;
};

namespace browse {

// Both in the order of the series' numbers.
std::vector<ListedSeries> all_series(Store& store);
std::vector<SeriesValue> values_at(Store& store, Id nightly);
// Those of the same benchmark and suite: its other metrics, cells and testbeds.
std::vector<Id> same_benchmark(Store& store, const SeriesKey& key, std::size_t count);
std::size_t count_series(Store& store);

// Those on the branch that have points, newest by ancestry first.
std::vector<Nightly> measured_builds(Store& store, std::size_t count,
                                     const Nightly* before = nullptr);
// By its version, or by the start of its commit. Throws bad input unless that names just one.
Nightly build_named(Store& store, std::string_view name);

// Newest first, like the next. The nightlies that the testbed has taken up.
std::vector<Id> nightlies_on(Store& store, std::string_view testbed, std::size_t count);
std::vector<MachineShift> machine_shifts(Store& store, std::string_view testbed, std::size_t count);
// All that have series, whether or not they are configured.
std::vector<std::string> testbeds(Store& store);

}  // namespace browse

}  // namespace perfsheriff
