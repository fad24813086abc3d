#include "bot/store/queues.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <type_traits>

#include "bot/store/command_requests.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff::store {
namespace {

// The `kind` column of the inbox, in the order of the alternatives of Event.
constexpr auto kEventKinds = names("task_ready", "task_ended", "lookup_settled", "night_stored",
                                   "case_overdue", "case_outdated", "order_heard", "issue_moved",
                                   "poll_wanted", "ledger_due", "pull_moved", "merge_group_moved");
static_assert(kEventKinds.size() == std::variant_size_v<Event>);

// An event as a row. Its first member, if any, is the subject, and its second is the payload.
struct EventRow {
  std::string_view kind;
  Id subject = 0;
  std::string payload;
};

EventRow to_row(const Event& event) {
  const std::string_view kind = kEventKinds.at(event.index());
  return std::visit(
      [&]<class Kind>(const Kind& one) -> EventRow {
        if constexpr (std::is_empty_v<Kind>) {
          return {kind};
        } else if constexpr (std::is_same_v<Kind, event::NightStored>) {
          return {kind, one.nightly, one.testbed};
        } else if constexpr (std::is_same_v<Kind, event::MergeGroupMoved>) {
          return {kind, one.group.pull_request, encode(one.group)};
        } else {
          const auto& [subject] = one;
          return {kind, subject};
        }
      },
      event);
}

template <std::size_t Index = 0>
Event from_row(const EventRow& row) {
  if constexpr (Index + 1 < std::variant_size_v<Event>) {
    if (index_of_name(row.kind, kEventKinds) != Index) return from_row<Index + 1>(row);
  }
  using Kind = std::variant_alternative_t<Index, Event>;
  if constexpr (std::is_empty_v<Kind>) {
    return Kind{};
  } else if constexpr (std::is_same_v<Kind, event::NightStored>) {
    return Kind{row.subject, row.payload};
  } else if constexpr (std::is_same_v<Kind, event::MergeGroupMoved>) {
    return Kind{decode<MergeGroup>(row.payload)};
  } else {
    return Kind{row.subject};
  }
}

// Counts a failed attempt at a row of `inbox` or `lookups`, and sets the time of the next.
void postpone_row(Store& store, std::string_view table, Id id, const Retry& retry) {
  store.write(fmt::format("UPDATE {} SET attempts = attempts + 1, not_before = ?, held = ?,"
                          " failure = ? WHERE id = ?",
                          table),
              {retry.not_before, retry.held, retry.failure, id});
}

}  // namespace

std::string describe(const Event& event) {
  const EventRow row = to_row(event);
  return fmt::format("{} {}", row.kind, row.subject);
}

std::string plain_kind(std::string_view stored) {
  static const std::map<std::string_view, std::string> renamed{
      {"order_heard", "command_received"},
      {CommentPollQuestion::kKind, "comment_poll"},
      {ManualStateChangeQuestion::kKind, "manual_state_change"},
      {PermissionQuestion::kKind, "permission"},
      {MergeBaseQuestion::kKind, "merge_base"}};
  const std::string_view kind = stored.substr(0, stored.find(' '));
  const auto found = renamed.find(kind);
  if (found == renamed.end()) return std::string(stored);
  return found->second + std::string(stored.substr(kind.size()));
}

namespace inbox {

void add(Store& store, const Event& event, std::optional<Time> not_before) {
  const EventRow row = to_row(event);
  store.write(
      "INSERT INTO inbox (kind, subject, payload, not_before, held) VALUES (?, ?, ?, ?, ?)",
      {row.kind, row.subject, row.payload, not_before.value_or(Time()), not_before.has_value()});
}

void add_once(Store& store, const Event& event) {
  const EventRow row = to_row(event);
  store.write(
      "INSERT INTO inbox (kind, subject, payload, not_before, held) SELECT ?1, ?2, ?3, 0, 0"
      " WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE kind = ?1 AND subject = ?2)",
      {row.kind, row.subject, row.payload});
}

std::optional<Entry> next(Store& store, Time now, std::optional<Id> task) {
  return store.one(
      "SELECT id, kind, subject, payload, attempts FROM inbox WHERE not_before <= ?1"
      " AND (?2 IS NULL OR (kind = 'task_ready' AND subject = ?2)) ORDER BY id LIMIT 1",
      {now, task}, [](Row& row) {
        return Entry{row.integer(), from_row({row.text(), row.integer(), row.text()}), row.count()};
      });
}

bool has_unexamined_night(Store& store) {
  return store
      .one("SELECT 1 FROM inbox WHERE kind = 'night_stored' AND attempts = 0 LIMIT 1", {},
           &Row::flag)
      .has_value();
}

void remove(Store& store, Id entry) { store.write("DELETE FROM inbox WHERE id = ?", {entry}); }

void postpone(Store& store, Id entry, const Retry& retry) {
  postpone_row(store, "inbox", entry, retry);
}

void remove_all(Store& store, const Event& event) {
  const EventRow row = to_row(event);
  store.write("DELETE FROM inbox WHERE kind = ? AND subject = ?", {row.kind, row.subject});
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
  if (file.extension() == ".group") {
    return inbox::add(store, event::MergeGroupMoved{decode<MergeGroup>(text, file.string())});
  }
  const std::size_t space = text.find(' ');
  inbox::add_once(store, from_row({std::string_view(text).substr(0, space),
                                   std::strtoll(text.c_str() + (space + 1), nullptr, 10)}));
}

}  // namespace

void add(const fs::path& state_dir, const CommandRequest& request) {
  put(state_dir, ".order", encode(request));
}

void add(const fs::path& state_dir, const MergeGroup& group) {
  put(state_dir, ".group", encode(group));
}

void add(const fs::path& state_dir, const Hint& hint) {
  put(state_dir, ".event", std::visit([](const auto& one) { return describe(Event(one)); }, hint));
}

void drain(const fs::path& state_dir, Store& store) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_in(state_dir), absent)) {
    const fs::path extension = entry.path().extension();
    if (extension == ".order" || extension == ".group" || extension == ".event") {
      files.push_back(entry.path());
    }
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
          .failure = read_failure(row)};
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
  postpone_row(store, "lookups", id, retry);
}

void settle(Store& store, const Lookup& lookup) {
  const int changed = store.write(
      "UPDATE lookups SET settled = 1, answer = ?, failure = ?, bad_input = ? WHERE id = ?",
      {lookup.answer, lookup.answer ? "" : lookup.failure.message, failure_code(lookup.failure),
       lookup.id});
  if (changed == 0) return;  // The owner has cancelled the lookup.
  if (lookup.owner.kind == Owner::Kind::Task) {
    inbox::add(store, event::TaskReady{lookup.owner.id});
  } else {
    inbox::add(store, event::LookupSettled{lookup.id});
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
                             AND id IN (SELECT min(id) FROM outbox
                                        GROUP BY case_id, order_id, check_id))))sql",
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
      UNION ALL SELECT 'outbox', kind || CASE WHEN order_id THEN ' of command ' || order_id
        WHEN check_id THEN ' of check ' || check_id ELSE ' of case ' || case_id END,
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
  store.write("UPDATE reminders SET since = since + ?", {jump});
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

namespace outbox {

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

}  // namespace outbox

}  // namespace perfsheriff::store
