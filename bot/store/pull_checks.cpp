#include "bot/store/pull_checks.h"

#include "core/base/codec.h"
#include "core/base/error.h"

namespace perfsheriff::store::pull_checks {
namespace {

const char* const kSelect = R"sql(
    SELECT content, id,
      (SELECT max(comment_id) FROM pull_checks other
        WHERE other.pull_request = own.pull_request AND other.scope = own.scope),
      EXISTS (SELECT 1 FROM pull_checks other
        WHERE other.pull_request = own.pull_request AND other.scope = own.scope
          AND other.id > own.id)
    FROM pull_checks own )sql";

PullCheck read(Row& row) {
  PullCheck check = decode<PullCheck>(row.text());
  check.id = row.integer();
  check.comment_id = row.integer();
  check.superseded = row.flag();
  return check;
}

}  // namespace

void add(Store& store, PullCheck& check) {
  check.id = store.insert(
      "INSERT INTO pull_checks (pull_request, scope, head, active, content) VALUES (?, ?, ?, ?, ?)",
      {check.pull_request, check.scope, check.head, check.is_active(), encode(check)});
}

void save(Store& store, const PullCheck& check) {
  store.write("UPDATE pull_checks SET active = ?, content = ? WHERE id = ?",
              {check.is_active(), encode(check), check.id});
}

void set_comment(Store& store, Id id, std::int64_t comment) {
  store.write("UPDATE pull_checks SET comment_id = ? WHERE id = ?", {comment, id});
}

PullCheck get(Store& store, Id id) {
  auto found = store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
  if (!found) throw give_up("the store has no pull request check {}", id);
  return *std::move(found);
}

std::vector<PullCheck> active(Store& store) {
  return store.all(std::string(kSelect) + "WHERE active ORDER BY id", {}, read);
}

std::vector<PullCheck> of_pull_request(Store& store, std::int64_t pull_request) {
  return store.all(std::string(kSelect) + "WHERE pull_request = ? AND scope != ? ORDER BY id DESC",
                   {pull_request, PullCheck::Scope::MergeGroup}, read);
}

std::optional<PullCheck> latest(Store& store, std::int64_t pull_request) {
  return store.one(
      std::string(kSelect) + "WHERE pull_request = ? AND scope = ? ORDER BY id DESC LIMIT 1",
      {pull_request, PullCheck::Scope::Whole}, read);
}

std::optional<PullCheck> of_commit(Store& store, std::string_view head, PullCheck::Scope scope) {
  return store.one(std::string(kSelect) + "WHERE head = ? AND scope = ? ORDER BY id DESC LIMIT 1",
                   {head, scope}, read);
}

void prune(Store& store, Time time) {
  // Messages, and the events of tasks and commands, may still read an ended check.
  const std::string old = R"sql(
      NOT active AND json_extract(content, '$.started_at') < ?1
      AND id NOT IN (SELECT check_id FROM outbox)
      AND NOT EXISTS (SELECT 1 FROM inbox WHERE kind IN ('task_ended', 'order_heard')))sql";
  // The newest row always stays, because SQLite would give its id to the next check.
  store.write("DELETE FROM pull_checks AS own WHERE " + old + R"sql(
      AND id < (SELECT max(id) FROM pull_checks)
      AND (scope != ?2 OR EXISTS (SELECT 1 FROM pull_checks later
        WHERE later.pull_request = own.pull_request AND later.scope = own.scope
          AND later.id > own.id AND later.comment_id >= own.comment_id)))sql",
              {time, PullCheck::Scope::Whole});
  store.write("UPDATE pull_checks SET content = json_set(content, '$.details', '') WHERE " + old +
                  " AND json_extract(content, '$.details') != ''",
              {time});
}

}  // namespace perfsheriff::store::pull_checks
