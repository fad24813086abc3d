#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/ledger.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// The case's own signals that are changes for the worse.
std::vector<Signal> own_regressions(const Case& c);
// Null if the case has no signal of its own in that series.
Signal* own_signal(Case& c, const SeriesKey& key);

// An entry with the cause, the nightly and the position of the change that the case has found.
LedgerEntry entry_for_case(Store& store, const Case& c);
// Books a signal to the case `owner`, unless the series has that step already.
void book_signal(Store& store, LedgerEntry step, Id owner, const Signal& signal);
void book_own_steps(Store& store, Case& c);
// Books a fix that leaves `remains` of a balance, and returns it.
LedgerEntry make_fix_entry(const LedgerEntry& balance, LedgerEntry step, double remains);

// 1 if what remains of the signal's regression is too little to count, else `remains` itself.
double rounded_remains(const Signal& signal, double remains);

// Brings each signal's `remains` up to date, and returns the state that follows for a case that is
// past its investigation: open, accepted or fixed.
CaseState read_ledger(Store& store, Case& c);
// Saves the case in that state. Closing and reopening post a comment with the figures.
void apply_ledger_state(const Step& context, Case& c, const std::string& news);

void request_review(Store& store);
void review_ledger(const Step& context);

}  // namespace perfsheriff
