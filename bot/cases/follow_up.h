// Keeps an open case current: with the nightlies, with the issue of the same change on another
// branch, and with the configuration.
#pragma once

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// After each nightly, the issue gets a new chart of its worst series, and says whether the
// newest nightly still has the change. This only reads stored points, and never closes a case.
// fix_check.h does that.
//
// An issue that nobody has touched for `report.remind_after` gets one reminder. The wait begins
// when the outbox creates the issue, so issues from before an upgrade get none, and it begins again
// when an issue that was filed early gets its result. It is no timer in the inbox, because `serve
// --once` would wait for one, and a changed `remind_after` would not move it. The store knows of
// commands and decisions. The tracker looks for comments and other activity just before it posts
// (bot/tracker/follow_up.h).

// Updates the chart and the latest nightly in `c.explanation`, without saving the case.
void update_from_nightlies(const tasks::EventContext& context, Case& c);

// Queues an event for each open, filed case, whose handler is update_open_case(). A case may hold
// megabytes, so each gets its own event, after the night's detection.
void schedule_case_updates(const tasks::EventContext& context);
// It also handles a change in one of the case's duplicates, whatever the case's state.
void update_open_case(const tasks::EventContext& context, Id id);

// Queues the reminders that are due. Called after each poll for comments.
void queue_due_reminders(const tasks::EventContext& context);

// Links the issue of a cherry-pick to the issue of its original, and shows what was decided there.
//
// Each branch has its own instance and store, so all that two instances share is the issue tracker.
// The original is therefore found among the issues that the bot's account has filed, by the Result
// JSON in their text. It either blames a commit that the culprit's "cherry picked from" trailer
// names, or has the same diff, which also finds a cherry-pick that has no trailer.
//
// The decision is only shown. Anybody can write a trailer, and a cost that is acceptable on one
// branch need not be on another, so a waiver never carries over.

// Starts the lookup, if the case has a single culprit. The issue does not wait for it. A summary is
// enough for `c`.
void ask_for_original(const tasks::EventContext& context, const Case& c);
// Stores the answer to an OriginalIssueQuestion, and updates the issue if it has changed.
void store_original_issue(const tasks::EventContext& context, Case& c, const Lookup& lookup);
// Asks again for each open case that is known to be a cherry-pick, since its original may be filed,
// waived or fixed later.
void refresh_originals(const tasks::EventContext& context);

// A case cannot be fixed in a series that is no longer measured. So when a suite, testbed or
// benchmark is renamed, or a matrix gains an axis, this moves the case's signal, ledger entries and
// waiver to the series that replace the old one. If there are none, the case drops the signal.
void move_cases_to_successors(const tasks::EventContext& context);

}  // namespace perfsheriff::cases
