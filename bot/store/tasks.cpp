#include "bot/store/tasks.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/model/task.h"
#include "bot/store/queues.h"
#include "core/base/codec.h"
#include "core/base/error.h"

namespace perfsheriff::store {

namespace tasks {
namespace {

// In the order of the alternatives of Request and of Answer.
constexpr auto kKinds = names("measure", "compare", "bisect", "profile", "code");
static_assert(kKinds.size() == std::variant_size_v<Request>);

template <class Variant>
std::string encode_alternative(const Variant& variant) {
  return std::visit([](const auto& value) { return encode(value); }, variant);
}

template <class Variant, std::size_t Index = 0>
Variant decode_alternative(std::size_t index, std::string_view text) {
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (index != Index) return decode_alternative<Variant, Index + 1>(index, text);
  }
  return decode<std::variant_alternative_t<Index, Variant>>(text);
}

const char* const kSelect =
    "SELECT id, owner_kind, owner_id, priority, testbed, budget, state, progress, failure,"
    " bad_input, is_foreign, (SELECT text FROM marks WHERE name = 'wait ' || tasks.id), benches,"
    " kind, request, answer FROM tasks ";

// The reason why a task waits for a scheduler is the row "wait ID" of `marks`.
void end_wait(Store& store, Id id) {
  store.write("DELETE FROM marks WHERE name = 'wait ' || ?", {id});
}

void decode_parts(Row& row, Task& task) {
  task.cells = decode<std::vector<SuiteCell>>(row.text());
  const std::size_t kind = index_of_name(row.text(), kKinds);
  task.request = decode_alternative<Request>(kind, row.text());
  if (const auto answer = row.maybe(&Row::text)) {
    if (task.state == TaskState::Active) {
      task.found = decode<Bisection>(*answer).culprits;
    } else {
      task.answer = decode_alternative<Answer>(kind, *answer);
    }
  }
}

std::optional<Id> latest_duplicate(Store& store, const Task& task, TaskState state) {
  return store.one(
      "SELECT id FROM tasks WHERE state = ? AND owner_kind = ? AND owner_id = ?"
      " AND testbed = ? AND benches = ? AND request = ? ORDER BY id DESC LIMIT 1",
      {state, task.owner.kind, task.owner.id, task.testbed, encode(task.cells),
       encode_alternative(task.request)},
      &Row::integer);
}

// A task that cannot be decoded counts as failed. Throwing would break every listing of tasks.
Task read(Row& row) {
  Task task{.id = row.integer(),
            .owner = {row.named<Owner::Kind>(), row.integer()},
            .priority = static_cast<Priority>(row.count()),
            .testbed = row.text(),
            .budget = Duration(row.real()),
            .state = row.named<TaskState>(),
            .progress = row.text(),
            .failure = read_failure(row)};
  task.foreign = row.flag();
  if (const std::optional<std::string> reason = row.maybe(&Row::text)) {
    task.waits_for_scheduler = true;
    task.progress += "; waiting for the scheduler: " + *reason;
  }
  try {
    decode_parts(row, task);
  } catch (const Error& error) {
    task.state = TaskState::Failed;
    task.failure = {fmt::format("task {} cannot be read: {}", task.id, error.what())};
  }
  return task;
}

}  // namespace

Id start(Store& store, const Task& task) {
  const Id id = store.insert(
      "INSERT INTO tasks (owner_kind, owner_id, priority, testbed, budget, benches, kind, request,"
      " is_foreign, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'active')",
      {task.owner.kind, task.owner.id, static_cast<int>(task.priority), task.testbed, task.budget,
       encode(task.cells), kKinds.at(task.request.index()), encode_alternative(task.request),
       task.foreign});
  inbox::add(store, event::TaskReady{id});
  return id;
}

Task get(Store& store, Id id) {
  auto task = store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
  if (!task) throw give_up("the store has no task {}", id);
  return *std::move(task);
}

std::vector<Task> active(Store& store) {
  return store.all(
      std::string(kSelect) + "WHERE state = 'active' AND NOT paused ORDER BY priority, id", {},
      read);
}

std::vector<Task> active_of(Store& store, Owner owner) {
  return store.all(std::string(kSelect) +
                       "WHERE owner_kind = ? AND owner_id = ? AND state = 'active' ORDER BY id",
                   {owner.kind, owner.id}, read);
}

std::optional<Id> find_duplicate(Store& store, const Task& task) {
  return latest_duplicate(store, task, TaskState::Active);
}

std::optional<Task> find_answered_duplicate(Store& store, const Task& task) {
  const std::optional<Id> duplicate = latest_duplicate(store, task, TaskState::Done);
  return duplicate ? std::optional(get(store, *duplicate)) : std::nullopt;
}

void set_progress(Store& store, Id id, std::string_view progress) {
  store.write("UPDATE tasks SET progress = ? WHERE id = ?", {progress, id});
}

void set_wait(Store& store, Id id, std::string_view reason, Time now) {
  if (reason.empty()) return end_wait(store, id);
  store.write("INSERT OR REPLACE INTO marks VALUES ('wait ' || ?, ?, ?)", {id, now, reason});
}

void set_found(Store& store, Id id, const std::vector<Culprit>& culprits) {
  store.write("UPDATE tasks SET answer = ? WHERE id = ?",
              {encode(Bisection{.culprits = culprits}), id});
}

void pause(Store& store, Id id) { store.write("UPDATE tasks SET paused = 1 WHERE id = ?", {id}); }

bool is_paused(Store& store, Id id) {
  return store.one("SELECT paused FROM tasks WHERE id = ?", {id}, &Row::flag).value_or(false);
}

void resume(Store& store, Id id, Duration budget) {
  store.write("UPDATE jobs SET not_before = 0 WHERE task = ? AND state = 'queued'", {id});
  store.write("UPDATE tasks SET paused = 0, budget = ? WHERE id = ?", {budget, id});
}

void end(Store& store, const Task& task) {
  const auto answer = task.answer ? std::optional(encode_alternative(*task.answer)) : std::nullopt;
  const int changed = store.write(
      "UPDATE tasks SET state = ?, answer = ?, failure = ?, bad_input = ?"
      " WHERE id = ? AND state = 'active'",
      {task.state, answer, task.failure.message, failure_code(task.failure), task.id});
  if (changed == 0) return;
  end_wait(store, task.id);
  jobs::drop_queued(store, task.id);
  lookups::remove_owned_by(store, {Owner::Kind::Task, task.id});
  // A subcommand at a terminal polls the task itself, and needs no event.
  if (task.owner.kind != Owner::Kind::Terminal) {
    inbox::add(store, event::TaskEnded{task.id});
  }
}

void fail(Store& store, Task task, Failure failure) {
  task.state = TaskState::Failed;
  task.failure = std::move(failure);
  end(store, task);
}

void cancel(Store& store, Task task, std::string why) {
  task.state = TaskState::Cancelled;
  task.failure = {std::move(why)};
  end(store, task);
}

}  // namespace tasks

void pause_nightlies(Store& store, bool held) {
  store.write("UPDATE tasks SET paused = ? WHERE owner_kind = ? AND state = 'active'",
              {held, Owner::Kind::Nightly});
}

namespace pruning {

bool prune_one_task(Store& store, Time time) {
  // The owner must have read the task's answer, and none of its jobs may still be running.
  const std::optional<std::int64_t> task = store.one(R"sql(
      SELECT task FROM jobs JOIN tasks ON tasks.id = task
      WHERE tasks.state != 'active'
        AND task NOT IN (SELECT subject FROM inbox WHERE kind = 'task_ended')
      GROUP BY task HAVING max(started_at) < ? AND NOT max(jobs.state = 'running') LIMIT 1)sql",
                                                     {time}, &Row::integer);
  if (!task) return false;
  Transaction transaction(store);
  store.write("DELETE FROM job_builds WHERE job IN (SELECT id FROM jobs WHERE task = ?)", {*task});
  store.write("DELETE FROM jobs WHERE task = ?", {*task});
  // A nightly's points and a check's row hold all that is needed of their answers.
  store.write(
      "UPDATE tasks SET answer = NULL WHERE id = ? AND (owner_kind = 'nightly' OR"
      " (owner_kind = 'pull_check' AND owner_id NOT IN (SELECT id FROM pull_checks WHERE active)))",
      {*task});
  transaction.commit();
  return true;
}

InUse in_use(Store& store) {
  InUse found;
  store.each(
      "SELECT name, started_at FROM jobs JOIN tasks ON tasks.id = task"
      " WHERE tasks.state = 'active' OR jobs.state = 'running'",
      {}, [&](Row& row) {
        found.jobs.insert(row.text());
        if (const std::optional<Time> started = row.maybe(&Row::time)) {
          found.since = std::min(*started, found.since.value_or(*started));
        }
      });
  return found;
}

}  // namespace pruning

namespace jobs {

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

}  // namespace jobs

}  // namespace perfsheriff::store
