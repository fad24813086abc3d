#include "bot/store/tasks.h"

#include <algorithm>

#include "bot/model/task.h"
#include "bot/store/jobs.h"
#include "bot/store/queues.h"
#include "core/base/codec.h"
#include "core/base/error.h"

namespace perfsheriff {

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
    " bad_input, is_foreign, benches, kind, request, answer FROM tasks ";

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

constexpr std::string_view kWaitMark = "; waiting for the scheduler: ";

void set_wait(Store& store, Id id, std::string_view reason) {
  const std::string before = get(store, id).progress;
  std::string progress = before.substr(0, before.find(kWaitMark));
  if (!reason.empty()) progress.append(kWaitMark).append(reason);
  if (progress != before) set_progress(store, id, progress);
}

bool waits_for_scheduler(const Task& task) {
  return task.progress.find(kWaitMark) != std::string::npos;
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
  jobs::drop_queued(store, task.id);
  lookups::remove_owned_by(store, {Owner::Kind::Task, task.id});
  // A subcommand at a terminal polls the task itself, and needs no event.
  if (task.owner.kind != Owner::Kind::Terminal) {
    inbox::add(store, event::TaskEnded{task.id});
  }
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

}  // namespace perfsheriff
