#include "bot/store/inbox.h"

namespace perfsheriff::inbox {

void add(Store& store, const Event& event, std::optional<Time> not_before) {
  store.write("INSERT INTO inbox (kind, subject, payload, not_before, held) VALUES (?, ?, ?, ?, ?)",
              {event.kind, event.subject, event.payload, not_before.value_or(Time()),
               not_before.has_value()});
}

void add_once(Store& store, const Event& event) {
  store.write(
      "INSERT INTO inbox (kind, subject, payload, not_before, held) SELECT ?1, ?2, ?3, 0, 0"
      " WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE kind = ?1 AND subject = ?2)",
      {event.kind, event.subject, event.payload});
}

std::optional<Event> next(Store& store, Time now, std::optional<Id> task) {
  return store.one(
      "SELECT id, kind, subject, payload, attempts FROM inbox WHERE not_before <= ?1"
      " AND (?2 IS NULL OR (kind = 'task_ready' AND subject = ?2)) ORDER BY id LIMIT 1",
      {now, task}, [](Row& row) {
        return Event{row.integer(), row.named<Event::Kind>(), row.integer(), row.text(),
                     row.count()};
      });
}

bool has_fresh(Store& store, Event::Kind kind) {
  return store
      .one("SELECT 1 FROM inbox WHERE kind = ? AND attempts = 0 LIMIT 1", {kind}, &Row::flag)
      .has_value();
}

void remove(Store& store, Id event) { store.write("DELETE FROM inbox WHERE id = ?", {event}); }

void postpone(Store& store, Id event, const Retry& retry) {
  store.write(
      "UPDATE inbox SET attempts = attempts + 1, not_before = ?, held = ?, failure = ?"
      " WHERE id = ?",
      {retry.not_before, retry.held, retry.failure, event});
}

void remove_timers(Store& store, Event::Kind kind, Id subject) {
  store.write("DELETE FROM inbox WHERE kind = ? AND subject = ?", {kind, subject});
}

}  // namespace perfsheriff::inbox
