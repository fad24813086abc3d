#include "bot/store/queues.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "bot/store/command_requests.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff {

namespace inbox {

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

void remove_all(Store& store, Event::Kind kind, Id subject) {
  store.write("DELETE FROM inbox WHERE kind = ? AND subject = ?", {kind, subject});
}

}  // namespace inbox

namespace spool {
namespace {

fs::path directory_in(const fs::path& state_dir) { return state_dir / "deliveries"; }

void put(const fs::path& state_dir, std::string_view extension, std::string_view text) {
  static std::atomic<unsigned> count = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  write_file(directory_in(state_dir) / fmt::format("{:020}-{}{}", now, ++count, extension), text);
}

void take(const fs::path& file, Store& store) {
  const std::string text = read_file(file);
  if (file.extension() == ".order") {
    CommandRequest request = decode<CommandRequest>(text, file.string());
    command_requests::add(store, request);
    return;
  }
  const std::size_t space = text.find(' ');
  inbox::add_once(store, {.kind = parse_name<Event::Kind>(text.substr(0, space)),
                          .subject = std::strtoll(text.c_str() + (space + 1), nullptr, 10)});
}

}  // namespace

void add(const fs::path& state_dir, const CommandRequest& request) {
  put(state_dir, ".order", encode(request));
}

void add(const fs::path& state_dir, const Event& event) {
  put(state_dir, ".event", fmt::format("{} {}", name_of(event.kind), event.subject));
}

void add(const fs::path& state_dir, const Hint& hint) {
  const auto* moved = std::get_if<event::IssueMoved>(&hint);
  add(state_dir, moved != nullptr ? Event{.kind = Event::Kind::IssueMoved, .subject = moved->issue}
                                  : Event{.kind = Event::Kind::PollWanted});
}

void drain(const fs::path& state_dir, Store& store) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_in(state_dir), absent)) {
    const fs::path extension = entry.path().extension();
    if (extension == ".order" || extension == ".event") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  Transaction transaction(store);
  for (const fs::path& file : files) {
    try {
      take(file, store);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
      log::warning("a damaged delivery is left to the poll: {}", error.what());
    }
  }
  transaction.commit();
  for (const fs::path& file : files) fs::remove(file);
}

}  // namespace spool

namespace lookups {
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

void add(Store& store, const Lookup& lookup, RetryPolicy policy) {
  store.write(
      "INSERT INTO lookups (owner_kind, owner_id, kind, question, patient) VALUES (?, ?, ?, ?, ?)",
      {lookup.owner.kind, lookup.owner.id, lookup.kind, lookup.question,
       policy == RetryPolicy::Long});
}

std::optional<Lookup> find(Store& store, Id id) {
  return store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
}

std::vector<Lookup> owned_by(Store& store, Owner owner) {
  return store.all(std::string(kSelect) + "WHERE owner_kind = ? AND owner_id = ? ORDER BY id",
                   {owner.kind, owner.id}, read);
}

std::vector<Pending> due(Store& store, Time now, std::optional<Id> task) {
  return store.all(
      "SELECT id, kind, patient FROM lookups INDEXED BY lookups_waiting WHERE NOT settled"
      " AND not_before <= ?1 AND (?2 IS NULL OR (owner_kind = 'task' AND owner_id = ?2))"
      " ORDER BY id",
      {now, task}, [](Row& row) {
        return Pending{row.integer(), row.text(),
                       row.flag() ? RetryPolicy::Long : RetryPolicy::Short};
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
  if (changed == 0) return;  // The owner has cancelled the lookup.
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

}  // namespace lookups

namespace backlog {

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

std::vector<PendingRetry> pending_retries(Store& store) {
  return store.all(R"sql(
      SELECT 'inbox', kind || ' ' || subject, attempts, not_before, failure FROM inbox
        WHERE failure != ''
      UNION ALL SELECT 'lookups', kind, attempts, not_before, failure FROM lookups
        WHERE NOT settled AND failure != ''
      UNION ALL SELECT 'jobs', name, attempts, not_before, failure FROM jobs
        WHERE state = 'queued' AND failure != ''
      UNION ALL SELECT 'outbox', kind || iif(order_id, ' of command ' || order_id, ' of case ' || case_id),
        attempts, not_before, failure FROM outbox WHERE failure != '')sql",
                   {}, [](Row& row) {
                     return PendingRetry{row.text(), row.text(), row.count(), row.time(),
                                         row.text()};
                   });
}

std::size_t unsent_messages(Store& store) {
  return static_cast<std::size_t>(
      store.one("SELECT count(*) FROM outbox", {}, &Row::count).value());
}

void reset_backoff(Store& store) {
  store.write("UPDATE inbox SET not_before = 0 WHERE NOT held");
  store.write("UPDATE lookups SET not_before = 0 WHERE NOT settled AND NOT held");
  store.write("UPDATE jobs SET not_before = 0 WHERE state = 'queued'");
  store.write("UPDATE outbox SET not_before = 0 WHERE NOT held");
}

void adjust_for_clock_jump(Store& store, Duration jump) {
  for (const std::string table : {"inbox", "lookups", "outbox"}) {
    store.write("UPDATE " + table + " SET not_before = not_before + ? WHERE held", {jump});
  }
  store.write("UPDATE jobs SET started_at = started_at + ? WHERE state = 'running'", {jump});
  reset_backoff(store);
}

std::string failure_of_job(Store& store, std::string_view name) {
  return store
      .one("SELECT failure FROM jobs WHERE state IN ('queued', 'running') AND name = ?", {name},
           &Row::text)
      .value_or("");
}

}  // namespace backlog

}  // namespace perfsheriff
