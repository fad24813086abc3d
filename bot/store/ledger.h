// The `ledger` table. bot/model/ledger.h explains the model. Lists are in the order of insertion.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "bot/model/ledger.h"
#include "bot/store/store.h"

namespace perfsheriff::store::ledger {

void add(Store& store, const LedgerEntry& entry);
void save(Store& store, const LedgerEntry& entry);
void remove_case(Store& store, Id case_id);

std::vector<LedgerEntry> of_series(Store& store, Id series);
std::vector<LedgerEntry> of_cause(Store& store, std::string_view cause);

// A balance is a case's latest entry in one series.
std::optional<LedgerEntry> balance(Store& store, Id case_id, Id series);
std::vector<LedgerEntry> balances(Store& store, Id case_id);
// The series in which the case has a balance. This reads only an index.
std::vector<Id> series_of(Store& store, Id case_id);
// The testbed's unfixed balances that are due for a fix check, or have not been compared with the
// nightly at `position` yet.
std::vector<LedgerEntry> unexamined(Store& store, std::string_view testbed, std::int64_t position);
// The series that have an unfixed regression.
std::vector<Id> regressed_series(Store& store);

// Schedules a fix check of the case's unfixed balances, at the first nightly from `position` on.
void require_check(Store& store, Id case_id, std::int64_t position);
// Call after a force-push. Deletes the entries of nightlies that left the branch, except the
// regressions of cases. Each case that had such an entry gets a fix check at the new tip.
void rewind(Store& store, std::int64_t tip_position);

}  // namespace perfsheriff::store::ledger
