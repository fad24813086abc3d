// What comparing rounds and comparing files have in common.
#pragma once

#include <optional>

#include "bot/domain/comparison.h"
#include "bot/domain/task.h"

namespace perfsheriff {

// Unset if there is no measurement, or it was skipped. A negative time is a failure: it is how
// some harnesses report one, and it must never count as a speed-up.
std::optional<Status> status_of(const Measurement* measurement);

// The row for a series that lacks a value on one side or both, or whose units differ.
std::optional<Comparison> compare_without_values(const Series& series, const Measurement* before,
                                                 const Measurement* after);

// The row for two values that are taken as they stand.
Comparison compare_values(const Target& target, double before, double after);

// Half the width that memory layout adds to an interval. Two builds of the same code differ by
// about half a percent each, and no number of rounds averages that out. A threshold too fine for
// this allowance is taken as a promise that layout is under control.
double layout_allowance(double threshold);

// Whether the interval lies wholly beyond half the threshold, on one side.
bool excludes_half(Interval interval, double threshold);

// Regressed or Improved; or Incomparable, if it is unknown what is better.
Verdict direction_of(Better better, double move);

}  // namespace perfsheriff
