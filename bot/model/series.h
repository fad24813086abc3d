// The measured history: a series is one metric of one benchmark, a nightly is one build on the
// watched branch, and a point is the value of a series at a nightly.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "core/model/build.h"
#include "core/model/job.h"
#include "core/model/measurement.h"

namespace perfsheriff {

// The id of a row in the store. Ids start at 1, so 0 means "none".
using Id = std::int64_t;

// Other names of a series' benchmark. Comparisons of SeriesKey ignore them.
struct Aliases {
  std::string identity;      // Measurement::identity at the latest measurement.
  std::string renamed_from;  // The similar benchmark that vanished when this one appeared.

  bool operator==(const Aliases&) const { return true; }
  std::strong_ordering operator<=>(const Aliases&) const { return std::strong_ordering::equal; }
};

// One cell of one suite on one testbed.
struct CellKey {
  std::string testbed;
  std::string suite;
  Cell cell;

  auto operator<=>(const CellKey&) const = default;
};

// Whether two things with a `suite` and a `cell`, such as a Workload and a SeriesKey, name the same
// cell. This ignores testbeds, so it is for use within one task. Elsewhere, compare CellKeys.
bool is_same_cell(const auto& one, const auto& other) {
  return one.suite == other.suite && one.cell == other.cell;
}

// One metric of one benchmark in one suite's cell on one testbed.
struct SeriesKey {
  std::string testbed;
  std::string suite;
  Cell cell;
  std::string name;  // The benchmark's name at the series' first point. It never changes.
  std::string metric;
  Aliases aliases;

  CellKey cell_key() const { return {testbed, suite, cell}; }
  auto operator<=>(const SeriesKey&) const = default;
};

struct Series {
  SeriesKey key;
  std::string unit = "s";
  Better better = Better::Lower;
  std::string selector;  // As Measurement::selector.

  bool operator==(const Series&) const = default;
};

// A revision on the watched branch that is measured for the history. It may have been polled,
// backfilled or imported.
struct Nightly {
  Id id = 0;
  Revision revision;
  // The number of commits that are reachable from the revision. It grows along any line of
  // ancestry, so it orders a series regardless of commit dates and of when each point arrived.
  std::int64_t position = 0;
  Time seen_at;
  bool on_branch = true;  // False after a force-push has removed it. Its points are kept.
};

// One series at one nightly.
struct Point {
  Id nightly = 0;
  std::int64_t position = 0;
  Status status = Status::Ok;
  std::optional<double> value;  // The median of the runs.
  // The deviation of the runs' logarithms. Unset unless there were several runs.
  std::optional<double> spread;
};

}  // namespace perfsheriff
