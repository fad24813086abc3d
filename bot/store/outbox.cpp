#include "bot/store/outbox.h"

namespace perfsheriff::outbox {
namespace {

const char* const kSelect =
    "SELECT id, kind, case_id, text, attempts, order_id, check_id FROM outbox ";

Message read(Row& row) {
  return {row.integer(), row.named<Message::Kind>(),
          row.integer(), row.text(),
          row.count(),   row.integer(),
          row.integer()};
}

}  // namespace

void add(Store& store, const Message& message) {
  // A message that is rendered at sending will show the newest state, so one that has not been
  // attempted yet is enough.
  store.write(
      "INSERT INTO outbox (kind, case_id, order_id, check_id, text) SELECT ?1, ?2, ?3, ?4, ?5"
      " WHERE ?1 NOT IN ('sync', 'reply', 'check') OR NOT EXISTS (SELECT 1 FROM outbox"
      " WHERE kind = ?1 AND case_id = ?2 AND order_id = ?3 AND check_id = ?4 AND attempts = 0)",
      {message.kind, message.case_id, message.request_id, message.check_id, message.text});
}

std::optional<Message> next(Store& store, Time now) {
  return store.one(
      std::string(kSelect) +
          "WHERE not_before <= ? AND id IN"
          " (SELECT min(id) FROM outbox GROUP BY case_id, order_id, check_id) ORDER BY id LIMIT 1",
      {now}, read);
}

std::optional<Message> after(Store& store, Id id) {
  return store.one(std::string(kSelect) + "WHERE id > ? ORDER BY id LIMIT 1", {id}, read);
}

void count_attempt(Store& store, Id message) {
  store.write("UPDATE outbox SET attempts = attempts + 1 WHERE id = ?", {message});
}

void remove(Store& store, Id message) { store.write("DELETE FROM outbox WHERE id = ?", {message}); }

void postpone(Store& store, Id message, const Retry& retry) {
  store.write("UPDATE outbox SET not_before = ?, held = ?, failure = ? WHERE id = ?",
              {retry.not_before, retry.held, retry.failure, message});
}

}  // namespace perfsheriff::outbox
