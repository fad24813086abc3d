// Connects cases to the ledger, whose model is in bot/model/ledger.h. A case's steps are booked
// (entered in the ledger), and its state is then derived from its balances.
//
// Steps are booked in the order of history, although cases finish in any order. An improvement can
// be credited only after the regressions before it are booked, and a fix check can be evaluated
// only after all steps up to its nightly are. review_ledger() does both when their turn has come.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/ledger.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// The case's own signals that are changes for the worse.
std::vector<Signal> own_regressions(const Case& c);
// Whether the regression is neither fixed nor waived, as of the last refresh_balances().
bool still_stands(const Case& c, const Signal& regression);
// Whether one of the case's own regressions still stands. Its duplicates do not count.
bool has_standing_regression(const Case& c);
// Null if the case has no signal of its own in that series.
Signal* own_signal(Case& c, const SeriesKey& key);

// A template for the case's entries, with the cause, nightly and position of its change.
LedgerEntry entry_for_case(store::Store& store, const Case& c);
// Books the signal's step to the case `owner`, unless its series already has that step.
void book_signal(store::Store& store, LedgerEntry step, Id owner, const Signal& signal);
// Books all of the case's own signals, and sets `c.booked`.
void book_own_steps(store::Store& store, Case& c);
// Returns `step` as a fix that reduces `balance` to `remains`. The caller adds it to the ledger.
LedgerEntry make_fix_entry(const LedgerEntry& balance, LedgerEntry step, double remains);

// Returns 1 if too little of the signal's regression is left to count, and otherwise `remains`.
double remains_or_fixed(const Signal& signal, double remains);

// Updates each signal's `remains` from the ledger. Returns the state that the balances imply for a
// case whose investigation is over: open, accepted or fixed. The balances of its duplicates count
// too.
CaseState refresh_balances(store::Store& store, Case& c);
// Moves the case to that state, and adds `reason` to its timeline. Closing or reopening its issue
// posts a comment with the figures.
void apply_ledger_state(const tasks::EventContext& context, Case& c, const std::string& reason);

// Queues a call of review_ledger(). Call it after anything that may have unblocked a waiting case.
void request_review(store::Store& store);
// Books the cases that are ready, starts the fix checks that are due, and resolves claims of a fix.
void review_ledger(const tasks::EventContext& context);

}  // namespace perfsheriff::cases
