// Readings across all series at once, for the dashboard. Points lie series by series, so these go
// through the index by nightly, and read no more of a series than says what it is.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/domain/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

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

namespace survey {

// Both in the order of the series' numbers.
std::vector<ListedSeries> all_series(Store& store);
std::vector<SeriesValue> values_at(Store& store, Id nightly);
// Those of the same benchmark and suite: its other metrics, cells and testbeds.
std::vector<Id> namesakes(Store& store, const SeriesKey& key, std::size_t count);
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

}  // namespace survey
}  // namespace perfsheriff
