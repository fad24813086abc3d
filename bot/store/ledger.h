#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "bot/model/ledger.h"
#include "bot/store/store.h"

namespace perfsheriff::ledger {

void add(Store& store, const LedgerEntry& entry);
void save(Store& store, const LedgerEntry& entry);
void remove_case(Store& store, Id case_id);

std::vector<LedgerEntry> of_series(Store& store, Id series);
std::vector<LedgerEntry> of_cause(Store& store, std::string_view cause);

// A balance is a case's latest entry in one series.
std::optional<LedgerEntry> balance(Store& store, Id case_id, Id series);
std::vector<LedgerEntry> balances(Store& store, Id case_id);
// All on the testbed that stand, and that are due or have not been held against that position.
std::vector<LedgerEntry> unexamined(Store& store, std::string_view testbed, std::int64_t position);
// The series in which any regression stands.
std::vector<Id> regressed_series(Store& store);

// Has what stands of a case measured at the first nightly from `position` on.
void require_check(Store& store, Id case_id, std::int64_t position);
// After a force-push. Forgets the steps of nightlies that left the branch, except for cases' own
// regressions, and has each case that had such a step measured at the new tip.
void rewind(Store& store, std::int64_t tip_position);

}  // namespace perfsheriff::ledger
