// The `tasks` table, and the pruning of old tasks' jobs.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/task.h"
#include "bot/store/store.h"

namespace perfsheriff {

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
// Appends to the task's progress why a scheduler has not started its job. An empty reason removes
// that text again.
void set_wait(Store& store, Id id, std::string_view reason);
bool waits_for_scheduler(const Task& task);
void set_found(Store& store, Id id, const std::vector<Culprit>& culprits);
// A paused task keeps its evidence and gets no machine.
void pause(Store& store, Id id);
bool is_paused(Store& store, Id id);
void resume(Store& store, Id id, Duration budget);
// Stores the task's final state with its answer or failure, drops its queued jobs and lookups, and
// notifies its owner through the inbox. Does nothing if the task has already ended.
void end(Store& store, const Task& task);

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

}  // namespace perfsheriff
