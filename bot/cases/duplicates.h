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
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/store/store.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// Closes `duplicate`, and adds it and its own duplicates to `kept`. Both must be open. `why` is
// plain text, for the timelines.
void join_cases(const EventContext& context, Case& duplicate, Case& kept, const std::string& why);

// Brings `c.duplicates` up to date with the ledger, and drops those that were reopened.
void refresh_duplicates(Store& store, Case& c);
// Called when one of the case's duplicates has changed. It closes or reopens the case if need be.
void follow_duplicates(const EventContext& context, Case& c);

// "#12", or "case 3" if it has no issue.
std::string name_for_people(const RelatedCase& other);
// The regressions of all of the case's duplicates.
std::vector<Signal> duplicate_regressions(const Case& c);
// The first of its duplicates that has a regression that is neither fixed nor waived.
std::optional<RelatedCase> standing_duplicate(const Case& c);
// The case's id, followed by those of its duplicates.
std::vector<Id> tracked_cases(const Case& c);

}  // namespace perfsheriff
