// What the store may forget: the runs of tasks that ended long ago. What they showed lives on in
// points and cases, which are never pruned. Freed pages are used again, so the file stops growing.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "bot/store/store.h"

namespace perfsheriff::pruning {

// Forgets the jobs of one ended task whose last job started before then. False if there is none.
bool forget_a_task_before(Store& store, Time time);

// What tasks that have not ended, paused ones too, may come back to.
struct InUse {
  std::set<std::string> jobs;  // By name.
  std::optional<Time> since;   // When the first of those started.
};

InUse in_use(Store& store);

}  // namespace perfsheriff::pruning
