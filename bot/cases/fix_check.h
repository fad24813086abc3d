#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

const Comparison* row_for(std::span<const Comparison> rows, const SeriesKey& key);

// The factor that remains of a regression, from a build without it to a later one, and less the
// factor of `others`. Unset if the row does not tell, as when the benchmark fails or is missing.
std::optional<double> measured_remains(const Signal& regression, const Comparison* row,
                                       double others = 1);

// Notes the fix, whose steps are booked, and closes the case if nothing else stands.
void apply_fix(const Step& context, Case& c, const Fix& fix);

// Starts a check for each case that is due for one on the testbed, or whose series look better
// than the ledger says. The series in `busy` have a change that is not booked yet, and wait.
void look_for_fixes(const Step& context, const std::string& testbed, const std::set<Id>& busy);
void continue_fix_check(const Step& context, Case& c, const Task& task);

// Takes a closing as completed for a claim, which is verified on the next build. The issue is
// reopened with the figures if the claim is untrue.
void record_claim(const Step& context, Case& c, const std::string& who, Time closed_at);
void schedule_claim_checks(const Step& context);
void resolve_claims(const Step& context);

// For `/perf verify`: the first testbed on which any of it stands.
std::string testbed_to_verify(const Case& c);
// The last unaffected build against `revision`, on the case's regressions there. Throws bad input
// if only one of the two is a published build.
CompareRequest verify_request(const Case& c, const Revision& revision, const std::string& testbed);
// Whether nothing remains of any of them. `holds` says whether the measured build has a nightly's
// changes in it.
bool shows_fix(const Step& context, Case& c, std::span<const Comparison> rows,
               const std::function<bool(const Nightly&)>& holds);
// Books the fix that those rows have shown, and posts no comment of its own.
void book_verified_fix(const Step& context, Case& c, const Revision& revision,
                       std::span<const Comparison> rows);

}  // namespace perfsheriff
