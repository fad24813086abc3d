#pragma once

#include <cstdint>
#include <string>

#include "bot/model/comparison.h"
#include "core/base/names.h"

namespace perfsheriff {

enum class StepKind { Regression, Fix, Improvement, Machine, Dependency };
constexpr auto names_of(StepKind) {
  return names("regression", "fix", "improvement", "machine", "dependency");
}

struct LedgerEntry {
  Id id = 0;
  Id series = 0;
  // The case that reports the step or, for a fix, that it is credited to. It is 0 for the machine,
  // for a gain that a revert gives back, and for a fix whose case could not be told.
  Id case_id = 0;
  StepKind kind = StepKind::Regression;
  std::string cause;          // A commit, or two published versions. Empty if it is not known.
  Id nightly = 0;             // The one that showed it.
  std::int64_t position = 0;  // Of its cause if that is known, else of the nightly.
  double factor = 1;          // Infinite for a failure.
  double remains = 1;         // Of its case's regression in this series, after this step.

  // A case's latest entry in a series is its balance there, and says when to look for a fix.
  std::int64_t anchor = 0;    // The position of a point that later points are held against.
  std::int64_t examined = 0;  // The position of the last nightly that was held against it.
  std::int64_t due_from = 0;  // If set, the first nightly from there on is to be measured for it.

  bool on_branch = true;  // Whether its nightly is. It is read, and never written.

  bool stands() const { return remains > 1; }
};

// The one measure of a change's size. It is infinite where a benchmark stops working or gets worse
// from or to zero, and 0 for the reverse.
double harm_factor(const Comparison& row);
double harm_factor(Better better, double before, double after);
// Whether it is neither of those two, and so can be calculated with.
bool is_ratio(double factor);
// The change (new - old) / old that makes a series that many times worse.
double change_for(Better better, double factor);

// Whether two measurements can be of one change.
bool is_same_size(double one, double other, double threshold);

}  // namespace perfsheriff
