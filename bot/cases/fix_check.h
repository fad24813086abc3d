// How a fix is verified. A regression is "fixed" only when its balance in the ledger
// (bot/model/ledger.h) is back to 1 in every series. That takes an improvement that interleaved
// runs have measured. A failed or missing result never counts, nor does a fall from a positive
// value to zero or below. There are three routes:
//
// 1. Most fixes are detected, confirmed and bisected like any other change.
//    reconcile_with_ledger() (reconcile.h) then credits the improvement to the earlier case, and
//    calls apply_fix(). credit.h infers which regression it fixes. An exact revert of the culprit
//    clears the balance whatever its size, unless a person named that culprit.
//
// 2. A fix check catches the rest: a fix that is too small or too gradual to be detected, or a
//    benchmark that works again. It starts when a nightly is better than the ledger predicts by
//    half of what remains, when a credited fix leaves a small remainder, after a force-push, after
//    a person closes the issue as completed (claims.h), and for the duplicates of a case that
//    `/perf verify` has fixed. review_ledger() (bot/cases/ledger.h) starts it through
//    look_for_fixes(). It has up to three stages:
//
//    Compare  Compares the nightly with the case's last unaffected build, and divides out the steps
//             that the ledger books to other cases.
//    Revert   If there are such steps, compares the nightly with and without the culprit. This
//             needs no division, so its result is preferred whenever the revert applies.
//    Search   If something is fixed, bisects from the previous nightly to name the fixing commit.
//
//    It does not measure a dependency's regression, a case marked as noise, or a published build
//    against a compiled one.
//
// 3. `/perf verify` compares a build that a person names with the last unaffected build
//    (bot/commands/measuring_handlers.cpp). shows_fix() judges the result, and book_verified_fix()
//    records it if the build is on the watched branch and the command had no options.
//
// To "book" a step is to enter it in the ledger. A balance counts as 1 once too little of the
// regression is left: see remains_or_fixed() in bot/cases/ledger.h.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// The row of that series, or null.
const Comparison* row_for(std::span<const Comparison> rows, const SeriesKey& key);

// The harm factor that is left of a regression. `row` compares a build without the regression with
// a later build, and `other_changes` is the factor of other changes between them, which is divided
// out. Unset if the row gives no answer, as when the benchmark fails or is missing.
std::optional<double> measured_remains(const Signal& regression, const Comparison* row,
                                       double other_changes = 1);

// Records a fix whose steps are already booked, and closes the case if no regression is left.
void apply_fix(const tasks::EventContext& context, Case& c, const Fix& fix);

// Starts a fix check for each case that is due for one on the testbed, or whose series look better
// than the ledger predicts. It skips the series in `busy`, which have a change that is not booked
// yet.
void look_for_fixes(const tasks::EventContext& context, const std::string& testbed,
                    const std::set<Id>& busy);
// Handles the end of a stage's task: starts the next stage, or books the result. If a person has
// closed the issue and no run can measure what is left, it waives that.
void continue_fix_check(const tasks::EventContext& context, Case& c, const Task& task);
// Whether a fix check on that build can measure something that is left of the case's regression, or
// of its duplicates'.
bool can_be_measured(store::Store& store, const Case& c, const Revision& revision);

// For `/perf verify`: the first testbed on which a regression of the case is unfixed and not
// waived.
std::string testbed_to_verify(const Case& c);
// Compares the last unaffected build with `revision`, on the case's regressions on that testbed.
// Throws bad input if only one of the two is a published build.
CompareRequest verify_request(const Case& c, const Revision& revision, const std::string& testbed);
// Whether `rows`, the answer to verify_request(), show that all those regressions are gone.
// `build_contains` says whether the measured build contains a given nightly.
bool shows_fix(const tasks::EventContext& context, Case& c, std::span<const Comparison> rows,
               const std::function<bool(const Nightly&)>& build_contains);
// Books the fix that those rows have shown. It posts no comment, since the command has a reply.
void book_verified_fix(const tasks::EventContext& context, Case& c, const Revision& revision,
                       std::span<const Comparison> rows);

}  // namespace perfsheriff::cases
