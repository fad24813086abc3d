#pragma once

#include <optional>
#include <string>

#include "bot/domain/series.h"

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

}  // namespace perfsheriff
