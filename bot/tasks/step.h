#pragma once

#include "bot/config/config.h"
#include "bot/domain/series.h"
#include "bot/store/store.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

// The handling of one event. It does no I/O but the store, and all its writes are one transaction,
// which locks the store from the first of them: so read and analyse first, then write.
struct Step {
  Store& store;
  const Config& config;
  Time now;
};

// What the last step of a bisection has read and worked out. Without it, each of a long search's
// hundreds of steps would do that again for all earlier ones.
struct ReplayCache {
  Id task = 0;
  std::size_t inherited = 0;  // How many of the jobs are those of the task that it continues.
  std::vector<FinishedJob> jobs;
  // For each of their runs. A later job can change which name a benchmark gets in all of them.
  std::vector<std::vector<Measurement>> as_reported;
  Memo memo;
};

// Shows a task all its evidence, and stores its answer or what it asks for.
void step_task(const Step& step, Id id, ReplayCache& cache);

}  // namespace perfsheriff
