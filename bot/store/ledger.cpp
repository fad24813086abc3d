#include "bot/store/ledger.h"

namespace perfsheriff::store::ledger {
namespace {

const char* const kIsBalance =
    "case_id != 0 AND ledger.id = (SELECT max(id) FROM ledger later"
    " WHERE later.case_id = ledger.case_id AND later.series = ledger.series)";

std::vector<LedgerEntry> select(Store& store, const std::string& condition, Parameters parameters) {
  return store.all(
      "SELECT ledger.id, series, case_id, kind, cause, nightly, ledger.position, factor, remains,"
      " anchor, examined, due_from, on_branch FROM ledger"
      " CROSS JOIN nightlies ON nightlies.id = nightly WHERE " +
          condition + " ORDER BY ledger.id",
      parameters, [](Row& row) {
        return LedgerEntry{.id = row.integer(),
                           .series = row.integer(),
                           .case_id = row.integer(),
                           .kind = row.named<StepKind>(),
                           .cause = row.text(),
                           .nightly = row.integer(),
                           .position = row.integer(),
                           .factor = row.real(),
                           .remains = row.real(),
                           .anchor = row.integer(),
                           .examined = row.integer(),
                           .due_from = row.integer(),
                           .on_branch = row.flag()};
      });
}

void write(Store& store, std::optional<Id> id, const LedgerEntry& entry) {
  store.write(
      "INSERT OR REPLACE INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {id, entry.series, entry.case_id, entry.kind, entry.cause, entry.nightly, entry.position,
       entry.factor, entry.remains, entry.anchor, entry.examined, entry.due_from});
}

}  // namespace

void add(Store& store, const LedgerEntry& entry) { write(store, std::nullopt, entry); }

void save(Store& store, const LedgerEntry& entry) { write(store, entry.id, entry); }

void remove_case(Store& store, Id case_id) {
  store.write("DELETE FROM ledger WHERE case_id = ?", {case_id});
}

std::vector<LedgerEntry> of_series(Store& store, Id series) {
  return select(store, "series = ?", {series});
}

std::vector<LedgerEntry> of_cause(Store& store, std::string_view cause) {
  return cause.empty() ? std::vector<LedgerEntry>() : select(store, "cause = ?", {cause});
}

std::optional<LedgerEntry> balance(Store& store, Id case_id, Id series) {
  const auto all = select(store, "case_id = ? AND series = ?", {case_id, series});
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::vector<LedgerEntry> balances(Store& store, Id case_id) {
  return select(store, std::string("case_id = ? AND ") + kIsBalance, {case_id});
}

std::vector<Id> series_of(Store& store, Id case_id) {
  return store.all("SELECT DISTINCT series FROM ledger WHERE case_id = ?", {case_id},
                   &Row::integer);
}

std::vector<LedgerEntry> unexamined(Store& store, std::string_view testbed, std::int64_t position) {
  return select(store,
                std::string("remains > 1 AND (examined < ?2 OR due_from BETWEEN 1 AND ?2) AND ") +
                    kIsBalance + " AND (SELECT testbed FROM series s WHERE s.id = series) = ?1",
                {testbed, position});
}

std::vector<Id> regressed_series(Store& store) {
  return store.all(
      std::string("SELECT DISTINCT series FROM ledger WHERE remains > 1 AND ") + kIsBalance, {},
      &Row::integer);
}

void require_check(Store& store, Id case_id, std::int64_t position) {
  store.write(std::string("UPDATE ledger SET due_from = ? WHERE case_id = ? AND remains > 1 AND ") +
                  kIsBalance,
              {position, case_id});
}

void rewind(Store& store, std::int64_t tip_position) {
  const std::string lost = "nightly IN (SELECT id FROM nightlies WHERE NOT on_branch)";
  store.write(
      "UPDATE ledger SET due_from = ? WHERE due_from != 0 OR (case_id != 0"
      " AND (case_id, series) IN (SELECT case_id, series FROM ledger WHERE " +
          lost + "))",
      {tip_position});
  store.write("DELETE FROM ledger WHERE " + lost +
              " AND (case_id = 0 OR kind NOT IN ('regression', 'dependency'))");
  store.write("UPDATE ledger SET examined = 0 WHERE examined != 0");
}

}  // namespace perfsheriff::store::ledger
