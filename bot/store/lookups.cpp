#include "bot/store/lookups.h"

#include "bot/store/inbox.h"

namespace perfsheriff::lookups {
namespace {

const char* const kSelect =
    "SELECT id, owner_kind, owner_id, kind, question, attempts, settled, answer, failure,"
    " bad_input FROM lookups ";

Lookup read(Row& row) {
  return {.id = row.integer(),
          .owner = {row.named<Owner::Kind>(), row.integer()},
          .kind = row.text(),
          .question = row.text(),
          .attempts = row.count(),
          .settled = row.flag(),
          .answer = row.maybe(&Row::text),
          .failure = row.text(),
          .bad_input = row.flag()};
}

}  // namespace

void add(Store& store, const Lookup& lookup, Patience patience) {
  store.write(
      "INSERT INTO lookups (owner_kind, owner_id, kind, question, patient) VALUES (?, ?, ?, ?, ?)",
      {lookup.owner.kind, lookup.owner.id, lookup.kind, lookup.question,
       patience == Patience::Long});
}

std::optional<Lookup> find(Store& store, Id id) {
  return store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
}

std::vector<Lookup> owned_by(Store& store, Owner owner) {
  return store.all(std::string(kSelect) + "WHERE owner_kind = ? AND owner_id = ? ORDER BY id",
                   {owner.kind, owner.id}, read);
}

std::vector<Waiting> due(Store& store, Time now, std::optional<Id> task) {
  return store.all(
      "SELECT id, kind, patient FROM lookups INDEXED BY lookups_waiting WHERE NOT settled"
      " AND not_before <= ?1 AND (?2 IS NULL OR (owner_kind = 'task' AND owner_id = ?2))"
      " ORDER BY id",
      {now, task}, [](Row& row) {
        return Waiting{row.integer(), row.text(), row.flag() ? Patience::Long : Patience::Brief};
      });
}

void postpone(Store& store, Id id, const Retry& retry) {
  store.write(
      "UPDATE lookups SET attempts = attempts + 1, not_before = ?, held = ?, failure = ?"
      " WHERE id = ?",
      {retry.not_before, retry.held, retry.failure, id});
}

void settle(Store& store, const Lookup& lookup) {
  const int changed = store.write(
      "UPDATE lookups SET settled = 1, answer = ?, failure = ?, bad_input = ? WHERE id = ?",
      {lookup.answer, lookup.answer ? "" : lookup.failure, lookup.bad_input, lookup.id});
  if (changed == 0) return;  // Its owner has stopped waiting.
  if (lookup.owner.kind == Owner::Kind::Task) {
    inbox::add(store, {.kind = Event::Kind::TaskReady, .subject = lookup.owner.id});
  } else {
    inbox::add(store, {.kind = Event::Kind::LookupSettled, .subject = lookup.id});
  }
}

void remove(Store& store, Id id) { store.write("DELETE FROM lookups WHERE id = ?", {id}); }

void remove_owned_by(Store& store, Owner owner) {
  store.write("DELETE FROM lookups WHERE owner_kind = ? AND owner_id = ?", {owner.kind, owner.id});
}

}  // namespace perfsheriff::lookups
