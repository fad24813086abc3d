// The context in which the main loop handles one event, and the function that connects a task to
// the store when its event arrives.
#pragma once

#include "bot/config/config.h"
#include "bot/model/series.h"
#include "bot/store/queues.h"
#include "bot/store/store.h"
#include "bot/tasks/task_context.h"

namespace perfsheriff::tasks {

// What an event handler works with. A handler does no I/O except through the store, and all its
// writes form one transaction. The first write locks the store, so read and analyse first, and
// write last.
struct EventContext {
  store::Store& store;
  const Config& config;
  Time now;
};

// Queues the lookup, unless its owner has asked it before. Throws Waiting until the answer has
// arrived, and the lookup's Error if it has failed permanently.
std::string await_lookup(store::Store& store, const Lookup& wanted,
                         store::lookups::RetryPolicy policy);

// What the last replay of a bisection has read and computed. A long search is replayed hundreds of
// times, and would otherwise repeat that work for all earlier jobs each time.
struct ReplayCache {
  Id task = 0;
  std::size_t inherited = 0;  // How many of the jobs belong to the task that this one continues.
  std::vector<FinishedJob> jobs;
  // The original measurements of each run of `jobs`. They are kept because a later job can change a
  // benchmark's name in all runs.
  std::vector<std::vector<Measurement>> as_reported;
  Memo memo;
};

// Replays a task with all its evidence, and stores its answer or its requests.
void replay_task(const EventContext& context, Id id, ReplayCache& cache);

}  // namespace perfsheriff::tasks
