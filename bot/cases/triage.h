// People's decisions about a case: waiving it or marking it as noise, naming its culprit, and
// joining it to another case. bot/commands/triage_handlers.cpp calls these.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/store/store.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// Accepting a regression, marking it as noise, and reopening it. `who` is a login without its "@".
// None of these functions posts a comment.

// Waives all of the case's regressions at their measured sizes, and closes it.
void accept_case(const tasks::EventContext& context, Case& c, const std::string& who,
                 const std::string& reason);
// Waives only these regressions. The case stays open while any other is unfixed.
void accept_in_part(const tasks::EventContext& context, Case& c, const std::string& who,
                    const std::string& reason, std::span<const Signal> signals);
void mark_as_noise(const tasks::EventContext& context, Case& c, const std::string& who);
void reopen_case(const tasks::EventContext& context, Case& c, const std::string& reason);
// Adds to the pull request's waiver, which holds for its checks and for the case that it will cause
// once it is merged. Where both name a series, the later waiver's size counts.
void waive_in_advance(const tasks::EventContext& context, std::int64_t pull_request, Waiver waiver);

// The waiver of the culprit's pull request, if it covers all of the case's regressions.
std::optional<Waiver> find_advance_waiver(const tasks::EventContext& context, const Case& c);
// Whether the signal is no larger than what was waived for its series. If the waiver has no size
// from its testbed, that of another testbed counts.
bool covers(const Waiver& waiver, const Signal& signal);
// Whether the row stands for a suite cell that gave no result, or a series with too few runs for an
// estimate. It has no size to hold later code to, so it is waived only for Waiver::head.
bool is_unmeasured(const Comparison& row);
// Whether `now` exceeds the waived change by less than the threshold, or is the same failure.
bool is_no_worse(const Comparison& waived, const Comparison& now, double threshold);

// Gives a case the culprit that a person names (`/perf blame`), where measurements found none.
//
// The person supplies only the name. The case keeps its figures, and the two builds that they were
// measured on: the named commit's parent may not build, and a fix check needs a build that is known
// to be unaffected. So the culprit has no confidence, and Culprit::named_by says whose word it is.

// The commits that the bisection could not tell apart, even if a person has since chosen one. Null
// if it found no such group. The result points into `c`.
const Culprit* candidates_of(const Case& c);

// Makes `culprit` the open case's culprit, in the ledger too, and calls its people. If it already
// has an open issue, the case becomes a duplicate of that one.
void name_culprit(const tasks::EventContext& context, Case& c, const Culprit& culprit,
                  const ChangeFacts& change);

// The candidate that a person has named in some case, which is then the cause of all their steps.
std::optional<std::string> named_candidate(store::Store& store, const Culprit& candidates);

// Takes back a named culprit, for a bisection that has found one. It does not save the case.
void forget_named_culprit(Case& c);

// Joins two cases when a person asks (`/perf duplicate`), so that one issue tracks both.
//
// Only the issues are joined. In the ledger each case keeps its own steps, and a duplicate keeps
// its fix checks although its issue is closed. The issue that remains lists the duplicate's
// regressions, and stays open until those too are fixed or waived. Reopening the duplicate's issue
// separates the two again.
//
// Moving the steps to one case would be simpler, but wrong. A fix is measured against its case's
// last unaffected build, or by reverting its culprit. Neither says anything about a step that came
// from another commit, so that step would pass for fixed while it stands.

// Closes `duplicate`, and adds it and its own duplicates to `kept`. Both must be open. `why` is
// plain text, for the timelines.
void join_cases(const tasks::EventContext& context, Case& duplicate, Case& kept,
                const std::string& why);

// Brings `c.duplicates` up to date with the ledger, and drops those that were reopened.
void refresh_duplicates(store::Store& store, Case& c);
// Called when one of the case's duplicates has changed. It closes or reopens the case if need be.
void follow_duplicates(const tasks::EventContext& context, Case& c);

// "#12", or "case 3" if it has no issue.
std::string name_for_people(const RelatedCase& other);
// The regressions of all of the case's duplicates.
std::vector<Signal> duplicate_regressions(const Case& c);
// The first of its duplicates that has a regression that is neither fixed nor waived.
std::optional<RelatedCase> standing_duplicate(const Case& c);
// The case's id, followed by those of its duplicates.
std::vector<Id> tracked_cases(const Case& c);

}  // namespace perfsheriff::cases
