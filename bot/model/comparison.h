#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "core/model/job.h"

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

struct Interval {
  double low = 0;
  double high = 0;
};

// One series on two builds. A change is always (after - before) / before, whatever is better.
struct Comparison {
  Series series;
  Verdict verdict = Verdict::Inconclusive;
  std::string reason;
  Status status_before = Status::Ok;
  Status status_after = Status::Ok;
  std::optional<double> before;
  std::optional<double> after;
  std::optional<double> change;      // Unset where it has no meaning, as from zero.
  std::optional<Interval> interval;  // Of the change. Unset where there is one value a side.
  bool exact = false;                // No run differed from another: a size or a count.
  int rounds = 0;
};

// A version, a fact about the machine, or a canary, that differs between two builds or nights.
struct FactChange {
  std::string name;
  std::string before;
  std::string after;
};

// One function or operator on two builds. Times are self times, in seconds.
struct ProfileChange {
  std::string name;
  std::string shapes;
  std::optional<std::int64_t> calls_before;
  std::optional<std::int64_t> calls_after;
  std::optional<double> before;  // Unset if that build never got there.
  std::optional<double> after;
};

// Where the time went, in one cell of one suite.
struct ProfileDifference {
  std::string suite;
  Cell cell;
  std::vector<ProfileChange> changes;  // Those that stand out from the noise, largest first.
  double total_before = 0;
  double total_after = 0;
  int rounds = 0;
  // The harness ran for a fixed time, so the times after are scaled to the work done before.
  bool scaled = false;
  std::string failure;  // Why there is no profile.
};

}  // namespace perfsheriff
