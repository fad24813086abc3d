#include "bot/store/backlog.h"

namespace perfsheriff::backlog {

bool any_due_by(Store& store, Time time, bool with_outbox) {
  return store
      .one(R"sql(
        SELECT EXISTS (SELECT 1 FROM inbox WHERE not_before <= ?1)
          OR EXISTS (SELECT 1 FROM lookups WHERE NOT settled AND not_before <= ?1)
          OR EXISTS (SELECT 1 FROM jobs JOIN tasks ON tasks.id = task
                     WHERE jobs.state = 'running'
                        OR (jobs.state = 'queued' AND NOT paused AND not_before <= ?1))
          OR (?2 AND EXISTS (SELECT 1 FROM outbox WHERE not_before <= ?1
                             AND id IN (SELECT min(id) FROM outbox GROUP BY case_id, order_id))))sql",
           {time, with_outbox}, &Row::flag)
      .value();
}

std::vector<Setback> setbacks(Store& store) {
  return store.all(R"sql(
      SELECT 'inbox', kind || ' ' || subject, attempts, not_before, failure FROM inbox
        WHERE failure != ''
      UNION ALL SELECT 'lookups', kind, attempts, not_before, failure FROM lookups
        WHERE NOT settled AND failure != ''
      UNION ALL SELECT 'jobs', name, attempts, not_before, failure FROM jobs
        WHERE state = 'queued' AND failure != ''
      UNION ALL SELECT 'outbox', kind || iif(order_id, ' of order ' || order_id, ' of case ' || case_id),
        attempts, not_before, failure FROM outbox WHERE failure != '')sql",
                   {}, [](Row& row) {
                     return Setback{row.text(), row.text(), row.count(), row.time(), row.text()};
                   });
}

std::size_t unsent_messages(Store& store) {
  return static_cast<std::size_t>(
      store.one("SELECT count(*) FROM outbox", {}, &Row::count).value());
}

void hasten(Store& store) {
  store.write("UPDATE inbox SET not_before = 0 WHERE NOT held");
  store.write("UPDATE lookups SET not_before = 0 WHERE NOT settled AND NOT held");
  store.write("UPDATE jobs SET not_before = 0 WHERE state = 'queued'");
  store.write("UPDATE outbox SET not_before = 0 WHERE NOT held");
}

void shift(Store& store, Duration jump) {
  for (const std::string table : {"inbox", "lookups", "outbox"}) {
    store.write("UPDATE " + table + " SET not_before = not_before + ? WHERE held", {jump});
  }
  store.write("UPDATE jobs SET started_at = started_at + ? WHERE state = 'running'", {jump});
  hasten(store);
}

std::string failure_of_job(Store& store, std::string_view name) {
  return store
      .one("SELECT failure FROM jobs WHERE state IN ('queued', 'running') AND name = ?", {name},
           &Row::text)
      .value_or("");
}

}  // namespace perfsheriff::backlog
