// Links the issue of a cherry-pick to the issue of its original, and shows what was decided there.
//
// Each branch has its own instance and store, so all that two instances share is the issue tracker.
// The original is therefore found among the issues that the bot's account has filed, by the Result
// JSON in their text. It either blames a commit that the culprit's "cherry picked from" trailer
// names, or has the same diff, which also finds a cherry-pick that has no trailer.
//
// The decision is only shown. Anybody can write a trailer, and a cost that is acceptable on one
// branch need not be on another, so a waiver never carries over.
#pragma once

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// Starts the lookup, if the case has a single culprit. The issue does not wait for it. A summary is
// enough for `c`.
void ask_for_original(const EventContext& context, const Case& c);
// Stores the answer to an OriginalIssueQuestion, and updates the issue if it has changed.
void store_original_issue(const EventContext& context, Case& c, const Lookup& lookup);
// Asks again for each open case that is known to be a cherry-pick, since its original may be filed,
// waived or fixed later.
void refresh_originals(const EventContext& context);

}  // namespace perfsheriff
