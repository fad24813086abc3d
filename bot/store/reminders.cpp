#include "bot/store/reminders.h"

namespace perfsheriff::reminders {

void add(Store& store, Id case_id, Time since) {
  store.write("INSERT OR IGNORE INTO reminders VALUES (?, ?)", {case_id, since});
}

void restart(Store& store, Id case_id, Time since) {
  store.write("UPDATE reminders SET since = ? WHERE case_id = ?", {since, case_id});
}

std::vector<Id> waiting_since(Store& store, Time time) {
  return store.all(
      "SELECT case_id FROM reminders CROSS JOIN cases ON cases.id = case_id"
      " WHERE since <= ? AND state NOT IN ('bisecting', 'explaining') ORDER BY case_id",
      {time}, &Row::integer);
}

void remove(Store& store, Id case_id) {
  store.write("DELETE FROM reminders WHERE case_id = ?", {case_id});
}

}  // namespace perfsheriff::reminders
