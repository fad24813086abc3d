// The ledger records every confirmed step change of each series, and the case that it belongs to.
//
// The model is a multiplicative step model, kept like an account ledger with a running balance for
// each case and series:
//
//  - The size of a step is its harm factor: how many times worse it makes the series. 1.3 is 30%
//    more time, 1 is no change, and an improvement is below 1. Successive factors multiply, so the
//    product of the entries predicts the level of the series.
//  - A regression opens a balance for its case, and each fix that is credited to the case reduces
//    it. The balance is `remains` in the case's latest entry for the series.
//  - A case is fixed when its balance is back to 1 in all its series.
//
// For example:
//
//   kind        case  factor  remains
//   regression  7     1.30    1.30
//   regression  9     1.10    1.10
//   machine     -     1.05    -
//   fix         7     0.77    1.00     case 7 is fixed, though the series is still 16% worse
//
// The simpler design, closing a case when its series returns to the old level, gives wrong answers.
// Several regressions can be present in one series at once, and the machine can change as well, so
// the level says little about any one case.
//
// Where to read on:
//   bot/cases/ledger.h      enters a case's steps, and derives the case's state from its balances
//   bot/cases/reconcile.h   decides whether a confirmed change is new, already known, or a fix
//   bot/cases/fix_check.h   how a fix is verified, from start to end
//   bot/store/ledger.h      the table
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

// One step in one series.
struct LedgerEntry {
  Id id = 0;
  Id series = 0;
  // The case that reports the step, or that a fix is credited to. It is 0 for a machine change, for
  // the loss of an improvement through a revert, and for a fix whose case is unknown.
  Id case_id = 0;
  StepKind kind = StepKind::Regression;
  std::string cause;  // A commit, a pair of published versions, or a dependency. Empty if unknown.
  Id nightly = 0;     // The nightly at which the step was seen.
  std::int64_t position = 0;  // Of the cause if that is known, otherwise of the nightly.
  double factor = 1;          // The step's harm factor. Infinite for a failure.
  double remains = 1;         // The case's balance in this series after the step.

  // These three schedule fix checks. They matter only in a case's latest entry for the series.
  std::int64_t anchor = 0;    // The position of the point that later points are compared with.
  std::int64_t examined = 0;  // The position of the last nightly compared with the anchor.
  std::int64_t due_from = 0;  // If not 0, run a fix check at this position or the next nightly.

  bool on_branch = true;  // Nightly::on_branch of `nightly`. Read from the store, never written.

  // Whether any of the regression is left.
  bool is_outstanding() const { return remains > 1; }
};

// The size of a change. It is infinite if a benchmark stops working or gets worse from or to zero,
// and 0 for the reverse.
double harm_factor(const Comparison& row);
double harm_factor(Better better, double before, double after);
// Whether a harm factor is finite and above 0, and so can be used in arithmetic.
bool is_ratio(double factor);
// The relative change, (new - old) / old, that has this harm factor.
double change_for(Better better, double factor);

// Whether two harm factors are close enough to be measurements of the same change.
bool is_same_size(double one, double other, double threshold);

}  // namespace perfsheriff
