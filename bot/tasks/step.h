#pragma once

#include "bot/config/config.h"
#include "bot/domain/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

// The handling of one event. It does no I/O but the store, and all its writes are one transaction,
// which locks the store from the first of them: so read and analyse first, then write.
struct Step {
  Store& store;
  const Config& config;
  Time now;
};

// Shows a task all its evidence, and stores its answer or what it asks for.
void step_task(const Step& step, Id task);

}  // namespace perfsheriff
