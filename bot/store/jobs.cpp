#include "bot/store/jobs.h"

#include <fmt/core.h>

#include "bot/model/task.h"
#include "bot/store/queues.h"
#include "core/base/codec.h"
#include "core/base/error.h"

namespace perfsheriff::jobs {
namespace {

// Testing a parameter for NULL together with its column would stop SQLite from using an index. An
// unused clause still names its parameters, because all of them are bound.
std::string from_clause(const Filter& filter) {
  return fmt::format(
      "FROM jobs JOIN tasks ON tasks.id = task WHERE {} AND {} AND {}",
      filter.id ? "jobs.id = ?1" : "?1 IS NULL", filter.state ? "jobs.state = ?2" : "?2 IS NULL",
      filter.owner ? "owner_kind = ?3 AND owner_id = ?4" : "?3 NOTNULL AND ?4 NOTNULL");
}

}  // namespace

void add(Store& store, Id task, std::string_view label, const Job& job, const Retry& delay) {
  // The name's random part keeps a new store from reusing the directory of an old store's job.
  const Id id = store.insert(
      "INSERT INTO jobs (name, task, label, state, job, not_before, failure) VALUES ("
      " (SELECT ifnull(max(id), 0) + 1 FROM jobs) || '-' || lower(hex(randomblob(4))),"
      " ?, ?, 'queued', ?, ?, ?)",
      {task, label, encode(job), delay.not_before, delay.failure});
  for (const Build& build : job.builds) {
    store.write("INSERT OR IGNORE INTO job_builds VALUES (?, ?)", {id, key_of(build)});
  }
}

Job content(Store& store, Id id) {
  auto found = store.one("SELECT job, name FROM jobs WHERE id = ?", {id}, [](Row& row) {
    Job job = decode<Job>(row.text());
    job.id = row.text();
    return job;
  });
  if (!found) throw give_up("the store has no job {}", id);
  return *std::move(found);
}

std::vector<QueueEntry> unfinished(Store& store) {
  return store.all(
      "SELECT jobs.id, name, task, testbed, jobs.state, tasks.state = 'active' AND NOT paused,"
      " attempts, not_before, started_at, priority = ? FROM jobs JOIN tasks ON tasks.id = task"
      " WHERE jobs.state IN ('queued', 'running') ORDER BY priority, task",
      {static_cast<int>(Priority::Nightly)}, [](Row& row) {
        return QueueEntry{.id = row.integer(),
                          .name = row.text(),
                          .task = row.integer(),
                          .testbed = row.text(),
                          .state = row.named<State>(),
                          .wanted = row.flag(),
                          .attempts = row.count(),
                          .not_before = row.time(),
                          .started_at = row.maybe(&Row::time),
                          .of_nightly = row.flag()};
      });
}

bool any_unfinished(Store& store, Id task) {
  return store
      .one("SELECT 1 FROM jobs WHERE task = ? AND state IN ('queued', 'running') LIMIT 1", {task},
           &Row::flag)
      .has_value();
}

int tasks_ahead_of(Store& store, const QueueEntry& entry) {
  return store
      .one(
          "SELECT count(DISTINCT subject) FROM inbox JOIN tasks other ON other.id = subject"
          " JOIN tasks own ON own.id = ?"
          " WHERE inbox.kind = 'task_ready' AND inbox.attempts = 0 AND other.testbed = own.testbed"
          " AND (other.priority, other.id) < (own.priority, own.id)",
          {entry.task}, &Row::count)
      .value();
}

bool case_is_between_jobs(Store& store, std::string_view testbed) {
  return store
      .one(
          "SELECT 1 FROM inbox JOIN tasks ON tasks.id = subject WHERE inbox.kind = 'task_ready'"
          " AND attempts = 0 AND testbed = ? AND priority > ? LIMIT 1",
          {testbed, static_cast<int>(Priority::Nightly)}, &Row::flag)
      .has_value();
}

bool any_started(Store& store, Id task) {
  return store
      .one("SELECT 1 FROM jobs WHERE task = ? AND state IN ('running', 'done') LIMIT 1", {task},
           &Row::flag)
      .has_value();
}

std::vector<Finished> finished_for(Store& store, Id task, std::size_t skipped) {
  return store.all(
      "SELECT label, job, result FROM jobs INDEXED BY jobs_by_task"
      " WHERE task = ? AND state = 'done' ORDER BY id LIMIT -1 OFFSET ?",
      {task, static_cast<Id>(skipped)}, [](Row& row) {
        return Finished{row.text(), decode<Job>(row.text()), decode<JobResult>(row.text())};
      });
}

std::vector<std::string> needed_builds(Store& store) {
  return store.all(
      "SELECT DISTINCT build_key FROM tasks JOIN jobs ON jobs.task = tasks.id"
      " JOIN job_builds ON job_builds.job = jobs.id WHERE tasks.state = 'active' AND NOT paused",
      {}, &Row::text);
}

void mark_running(Store& store, Id id, Time now) {
  store.write("UPDATE jobs SET state = 'running', started_at = ? WHERE id = ?", {now, id});
}

void finish(Store& store, const QueueEntry& entry, const JobResult& result) {
  store.write("UPDATE jobs SET state = 'done', failure = '', result = ? WHERE id = ?",
              {encode(result), entry.id});
  inbox::add(store, event::TaskReady{entry.task});
}

void count_failure(Store& store, Id id, const Retry& retry) {
  store.write("UPDATE jobs SET attempts = attempts + 1, not_before = ?, failure = ? WHERE id = ?",
              {retry.not_before, retry.failure, id});
}

void postpone(Store& store, Id id, const Retry& retry) {
  count_failure(store, id, retry);
  withdraw(store, id);
}

void withdraw(Store& store, Id id) {
  store.write(
      "UPDATE jobs SET state = iif((SELECT state FROM tasks WHERE tasks.id = task) = 'active',"
      " 'queued', 'dropped') WHERE id = ?",
      {id});
}

void end_delays(Store& store, std::string_view testbed) {
  store.write(
      "UPDATE jobs SET not_before = 0 WHERE state = 'queued' AND not_before > 0"
      " AND (SELECT testbed FROM tasks WHERE tasks.id = task) = ?",
      {testbed});
}

void drop_queued(Store& store, Id task) {
  store.write("UPDATE jobs SET state = 'dropped' WHERE task = ? AND state = 'queued'", {task});
}

std::vector<Summary> list(Store& store, const Filter& filter, std::size_t count, std::size_t skip) {
  const Owner owner = filter.owner.value_or(Owner());
  return store.all(
      fmt::format("SELECT jobs.id, name, task, kind, owner_kind, owner_id, testbed, jobs.state,"
                  " attempts, started_at, jobs.failure {} ORDER BY jobs.id DESC LIMIT ?5 OFFSET ?6",
                  from_clause(filter)),
      {filter.id, filter.state, owner.kind, owner.id, count, skip}, [](Row& row) {
        return Summary{.id = row.integer(),
                       .name = row.text(),
                       .task = row.integer(),
                       .task_kind = row.text(),
                       .owner = {row.named<Owner::Kind>(), row.integer()},
                       .testbed = row.text(),
                       .state = row.named<State>(),
                       .attempts = row.count(),
                       .started_at = row.maybe(&Row::time),
                       .failure = row.text()};
      });
}

std::size_t count(Store& store, const Filter& filter) {
  const Owner owner = filter.owner.value_or(Owner());
  const auto found = store.one("SELECT count(*) " + from_clause(filter),
                               {filter.id, filter.state, owner.kind, owner.id}, &Row::count);
  return static_cast<std::size_t>(found.value());
}

}  // namespace perfsheriff::jobs
