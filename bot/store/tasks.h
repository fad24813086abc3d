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

// Stores it, and has the next step look at it.
Id start(Store& store, const Task& task);
Task get(Store& store, Id id);
// In the order in which they get a machine. Paused ones are left out.
std::vector<Task> active(Store& store);
std::vector<Task> active_of(Store& store, Owner owner);
// An active task of the same owner that asks the same question of the same benches.
std::optional<Id> find_duplicate(Store& store, const Task& task);
// The latest such task that has its answer.
std::optional<Task> find_answered_duplicate(Store& store, const Task& task);

void set_progress(Store& store, Id id, std::string_view progress);
// Adds to the task's progress why a scheduler has not started its job. An empty reason removes
// that.
void set_wait(Store& store, Id id, std::string_view reason);
bool waits_for_scheduler(const Task& task);
void set_found(Store& store, Id id, const std::vector<Culprit>& culprits);
// A paused task keeps its evidence and gets no machine.
void pause(Store& store, Id id);
bool is_paused(Store& store, Id id);
void resume(Store& store, Id id, Duration budget);
// Stores its state with its answer or its failure, drops what it has queued, and tells its owner
// through the inbox. Does nothing if it has ended already.
void end(Store& store, const Task& task);

}  // namespace tasks

// Pauses, or resumes, every unfinished task that measures a nightly.
void pause_nightlies(Store& store, bool held);

namespace pruning {

// Forgets the jobs of one ended task whose last job started before then. False if there is none.
bool prune_one_task(Store& store, Time time);

// What tasks that have not ended, paused ones too, may come back to.
struct InUse {
  std::set<std::string> jobs;  // By name.
  std::optional<Time> since;   // When the first of those started.
};

InUse in_use(Store& store);

}  // namespace pruning

}  // namespace perfsheriff
