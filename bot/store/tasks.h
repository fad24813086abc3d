// The `tasks` and `jobs` tables. A task is answered by a sequence of jobs, which wait here for
// their testbed and keep their results until they are pruned.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/series.h"
#include "bot/model/task.h"
#include "bot/store/store.h"
#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff::store {

namespace tasks {

// Stores the task, and queues the event that starts it.
Id start(Store& store, const Task& task);
Task get(Store& store, Id id);
// In the order in which they get a machine, without paused tasks.
std::vector<Task> active(Store& store);
std::vector<Task> active_of(Store& store, Owner owner);
// An active task with the same owner, testbed, cells and request.
std::optional<Id> find_duplicate(Store& store, const Task& task);
// The latest such task that is done.
std::optional<Task> find_answered_duplicate(Store& store, const Task& task);

void set_progress(Store& store, Id id, std::string_view progress);
// Records why a scheduler has not started the task's job. The task is then read with
// `waits_for_scheduler`, and with the reason after its progress. An empty reason ends that.
void set_wait(Store& store, Id id, std::string_view reason, Time now);
void set_found(Store& store, Id id, const std::vector<Culprit>& culprits);
// A paused task keeps its evidence and gets no machine.
void pause(Store& store, Id id);
bool is_paused(Store& store, Id id);
void resume(Store& store, Id id, Duration budget);
// Stores the task's final state with its answer or failure, drops its queued jobs and lookups, and
// notifies its owner through the inbox. Does nothing if the task has already ended.
void end(Store& store, const Task& task);
// Both end the task in that way.
void fail(Store& store, Task task, Failure failure);
void cancel(Store& store, Task task, std::string why);

}  // namespace tasks

// Pauses, or resumes, every unfinished task that measures a nightly.
void pause_nightlies(Store& store, bool held);

// The jobs of tasks that ended long ago can be deleted. Their conclusions are kept in points and
// cases, which are never pruned. SQLite reuses the freed pages, so the file stops growing.
namespace pruning {

// Deletes the jobs of one ended task whose last job started before `time`. Returns false if there
// is no such task.
bool prune_one_task(Store& store, Time time);

// The jobs that are running or belong to an unfinished task, even a paused one.
struct InUse {
  std::set<std::string> jobs;  // By name.
  std::optional<Time> since;   // When the earliest of them started.
};

InUse in_use(Store& store);

}  // namespace pruning

namespace jobs {

enum class State { Queued, Running, Done, Dropped };
constexpr auto names_of(State) { return names("queued", "running", "done", "dropped"); }

// A job that is queued or running, without its content.
struct QueueEntry {
  Id id = 0;
  std::string name;  // Job::id.
  Id task = 0;
  std::string testbed;
  State state = State::Queued;
  bool wanted = true;  // False once its task has ended or is paused.
  int attempts = 0;
  Time not_before;
  std::optional<Time> started_at;
  bool of_nightly = false;
};

struct Finished {
  std::string label;
  Job job;
  JobResult result;
};

// Queues a job. `delay` says when it may start, and why it has to wait.
void add(Store& store, Id task, std::string_view label, const Job& job, const Retry& delay = {});
Job content(Store& store, Id id);
// In the order in which they get a machine.
std::vector<QueueEntry> unfinished(Store& store);
bool any_unfinished(Store& store, Id task);
// The number of more urgent tasks on the job's testbed that are about to queue their next job.
int tasks_ahead_of(Store& store, const QueueEntry& entry);
// Whether a task on the testbed that is less urgent than a nightly is between two jobs.
bool case_is_between_jobs(Store& store, std::string_view testbed);
bool any_started(Store& store, Id task);
// The task's finished jobs, oldest first, without the first `skipped`.
std::vector<Finished> finished_for(Store& store, Id task, std::size_t skipped = 0);
// The keys of all builds that active tasks have used.
std::vector<std::string> needed_builds(Store& store);

void mark_running(Store& store, Id id, Time now);
// Stores the result, and queues the event that advances the job's task.
void finish(Store& store, const QueueEntry& entry, const JobResult& result);
void count_failure(Store& store, Id id, const Retry& retry);
// Counts the failure, and withdraws the job.
void postpone(Store& store, Id id, const Retry& retry);
// Takes the job off its machine. It is queued again if its task is active, and dropped otherwise.
void withdraw(Store& store, Id id);
// Makes the testbed's queued jobs due.
void end_delays(Store& store, std::string_view testbed);
void drop_queued(Store& store, Id task);

// A job as it is listed for people, without its content.
struct Summary {
  Id id = 0;
  std::string name;  // Job::id, which is also the name of its directory.
  Id task = 0;
  std::string task_kind;
  Owner owner;
  std::string testbed;
  State state = State::Queued;
  int attempts = 0;
  std::optional<Time> started_at;
  std::string failure;  // Why the last attempt failed.
};

// A job must match every member that is set.
struct Filter {
  std::optional<Id> id;
  std::optional<State> state;
  std::optional<Owner> owner;
};

// Newest first.
std::vector<Summary> list(Store& store, const Filter& filter, std::size_t count,
                          std::size_t skip = 0);
std::size_t count(Store& store, const Filter& filter);

}  // namespace jobs

}  // namespace perfsheriff::store
