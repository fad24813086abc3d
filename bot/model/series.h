#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "core/model/build.h"
#include "core/model/job.h"
#include "core/model/measurement.h"

namespace perfsheriff {

// A row's number in the store, from 1.
using Id = std::int64_t;

// The other names of a series' benchmark. They play no part in telling one series from another.
struct Aliases {
  std::string identity;      // As Measurement::identity, when it was last measured.
  std::string renamed_from;  // The similar benchmark that vanished when this one appeared.

  bool operator==(const Aliases&) const { return true; }
  std::strong_ordering operator<=>(const Aliases&) const { return std::strong_ordering::equal; }
};

// One metric of one benchmark in one suite's cell on one testbed.
struct SeriesKey {
  std::string testbed;
  std::string suite;
  Cell cell;
  std::string name;  // The one that it had at its first point, whatever has joined it since.
  std::string metric;
  Aliases aliases;

  auto operator<=>(const SeriesKey&) const = default;
};

struct Series {
  SeriesKey key;
  std::string unit = "s";
  Better better = Better::Lower;
  std::string selector;  // As Measurement::selector.

  bool operator==(const Series&) const = default;
};

// A revision on the watched branch at which series have points: a nightly, backfilled or imported.
struct Nightly {
  Id id = 0;
  Revision revision;
  // How many commits are reachable from it. This grows along any line of ancestry, so it orders
  // a series whatever the dates say, and whenever the point arrived.
  std::int64_t position = 0;
  Time seen_at;
  bool on_branch = true;  // False once it is force-pushed away. Its points are kept.
};

// One series at one nightly.
struct Point {
  Id nightly = 0;
  std::int64_t position = 0;
  Status status = Status::Ok;
  std::optional<double> value;  // The median of its runs.
  // The deviation of the logarithms of its runs, if it has several.
  std::optional<double> spread;
};

// What tells one nightly from another: its version if it is published, else its full SHA. Two
// versions may share a commit, and a version's commit may be learnt late.
inline const std::string& build_id(const Revision& revision) {
  return is_published(revision) ? revision.version : revision.commit;
}

// A version is the same build whether or not its commit is known yet.
inline bool is_same_build(const Revision& one, const Revision& other) {
  return is_published(one) ? one.version == other.version : one == other;
}

}  // namespace perfsheriff
