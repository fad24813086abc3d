// Most fixes are steps of their own, which are found, bisected and credited like any change
// (bot/cases/attribution.h). A check catches the rest: a fix that is too small or too gradual to be
// raised, a benchmark that works again, a force-push, and a person's claim.
//
// It runs a nightly beside the case's last unaffected build, and divides out the steps that the
// ledger books to others. If there are any, it also runs the nightly beside itself with the culprit
// reverted, which needs no such arithmetic, and believes that where the revert applies.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "bot/domain/case.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

const Comparison* row_for(std::span<const Comparison> rows, const SeriesKey& key);

// The factor that remains of a regression, from a build without it to a later one, and less the
// factor of `others`. Unset if the row does not tell, as when the benchmark fails or is missing.
std::optional<double> measured_remains(const Signal& regression, const Comparison* row,
                                       double others = 1);

// Notes the fix, whose steps are booked, and closes the case if nothing else stands.
void settle_fix(const Step& step, Case& c, const Fix& fix);

// Starts a check for each case that is due for one on the testbed, or whose series look better
// than the ledger says. The series in `busy` have a change that is not booked yet, and wait.
void look_for_fixes(const Step& step, const std::string& testbed, const std::set<Id>& busy);
void go_on_checking(const Step& step, Case& c, const Task& task);

// For `/perf verify`: the first testbed on which any of it stands.
std::string testbed_to_verify(const Case& c);
// The last unaffected build against `revision`, on the case's regressions there. Throws bad input
// if only one of the two is a published build.
CompareRequest verify_request(const Case& c, const Revision& revision, const std::string& testbed);
// Whether nothing remains of any of them. `holds` says whether the measured build has a nightly's
// changes in it.
bool shows_fix(const Step& step, Case& c, std::span<const Comparison> rows,
               const std::function<bool(const Nightly&)>& holds);
// Books the fix that those rows have shown, and posts no comment of its own.
void book_verified_fix(const Step& step, Case& c, const Revision& revision,
                       std::span<const Comparison> rows);

}  // namespace perfsheriff
