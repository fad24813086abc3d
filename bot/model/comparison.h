// The results of comparing two builds: one row for each series, and the difference of two profiles.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "core/model/job.h"
#include "core/model/measurement.h"

namespace perfsheriff {

enum class Verdict {
  Regressed,
  Improved,
  Unchanged,
  Inconclusive,
  Failed,
  Added,
  Removed,
  Incomparable
};
constexpr auto names_of(Verdict) {
  return names("regressed", "improved", "unchanged", "inconclusive", "failed", "added", "removed",
               "incomparable");
}

// A confidence interval.
struct Interval {
  double low = 0;
  double high = 0;
};

// One series on two builds. This struct is also stored as the columns of `case_rows`, so a new
// member needs a migration.
struct Comparison {
  Series series;
  Verdict verdict = Verdict::Inconclusive;
  std::string reason;
  Status status_before = Status::Ok;
  Status status_after = Status::Ok;
  std::optional<double> before;
  std::optional<double> after;
  // (after - before) / before, whichever direction is better. Unset if undefined, as from zero.
  std::optional<double> change;
  std::optional<Interval> interval;  // Of `change`. Unset if each build has only one value.
  bool exact = false;                // All runs of a build agreed, as with a size or a count.
  int rounds = 0;
};

// The size of a relative change in either direction, for ranking: the absolute log ratio, so that a
// doubled time and a halved rate are equal. It is infinite if there is no ratio, as for a failure.
// harm_factor() in ledger.h is the same measure with a direction.
inline double change_size(std::optional<double> change) {
  return change > -1 ? std::abs(std::log1p(*change)) : std::numeric_limits<double>::infinity();
}

// A package version, a machine fact or a canary that differs between two builds or two nights.
struct FactChange {
  std::string name;
  std::string before;
  std::string after;
};

// The function through which most of another function's added time came.
struct Caller {
  std::string name;
  std::string binary;  // As in ProfileEntry.
  std::string source;
  // The callee's time under its other callers did not change. So the callee is as fast as before,
  // and this caller calls it more often or gives it more work.
  bool alone = false;
};

// One function or operator on two builds. Times are self times, in seconds.
struct ProfileChange {
  std::string name;
  std::string shapes;
  std::optional<std::int64_t> calls_before;
  std::optional<std::int64_t> calls_after;
  std::optional<double> before;  // Unset if that build never called it.
  std::optional<double> after;
  Activity activity = Activity::Host;
  std::string binary;  // Relative to the checkout. Empty if unknown, or outside the build.
  std::string source;  // Likewise, the source file.
  LaunchSettings launch_before;
  LaunchSettings launch_after;
  std::string name_before;  // Set only for a generated kernel that was renumbered.
  std::optional<Caller> caller;
};

// One node of the merged call tree of two builds, which is a list in depth-first order: a node's
// caller is the last node before it with a smaller depth. Times are seconds, and include callees.
struct CallNodeChange {
  std::string name;
  int depth = 0;
  double before = 0;
  double after = 0;
};

// How one build used its GPUs, in seconds.
struct GpuTime {
  double kernels = 0;
  double copies = 0;
  double idle = 0;
};

// How the profiles of two builds differ, in one cell of one suite.
struct ProfileDifference {
  std::string suite;
  Cell cell;
  std::vector<ProfileChange> changes;  // Only those that exceed the noise, largest first.
  double total_before = 0;
  double total_after = 0;
  int rounds = 0;
  // The harness ran for a fixed time, so the `after` times are scaled to the amount of work that
  // the `before` build did.
  bool scaled = false;
  std::string failure;  // Why there is no profile.
  std::string remark;   // What the profile lacks.
  // For a differential flame graph. At most 400 nodes. Empty without call stacks.
  std::vector<CallNodeChange> call_tree;
  std::optional<GpuTime> gpu_before;  // Set only by `profile: cuda`.
  std::optional<GpuTime> gpu_after;
};

}  // namespace perfsheriff
