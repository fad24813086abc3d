// Gives a case the culprit that a person names (`/perf blame`), where measurements found none.
//
// The person supplies only the name. The case keeps its figures, and the two builds that they were
// measured on: the named commit's parent may not build, and a fix check needs a build that is known
// to be unaffected. So the culprit has no confidence, and Culprit::named_by says whose word it is.
#pragma once

#include <optional>
#include <string>

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// The commits that the bisection could not tell apart, even if a person has since chosen one. Null
// if it found no such group. The result points into `c`.
const Culprit* candidates_of(const Case& c);

// Makes `culprit` the open case's culprit, in the ledger too, and calls its people. If it already
// has an open issue, the case becomes a duplicate of that one.
void name_culprit(const EventContext& context, Case& c, const Culprit& culprit,
                  const ChangeFacts& change);

// The candidate that a person has named in some case, which is then the cause of all their steps.
std::optional<std::string> named_candidate(Store& store, const Culprit& candidates);

// Takes back a named culprit, for a bisection that has found one. It does not save the case.
void forget_named_culprit(Case& c);

}  // namespace perfsheriff
