// A creep is a gradual change. It has no single culprit, so it is not bisected and blames nobody.
// It is reported against the last accepted level, and stays one case while it lasts.
#pragma once

#include <map>

#include "bot/model/case.h"
#include "bot/store/store.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// Whether all of the case's signals are gradual changes.
bool is_creep(const Case& c);

// Maps each series that is worse in an open creep case to that case's base nightly, which is still
// the last accepted level.
std::map<SeriesKey, Id> bases_of_open_creeps(store::Store& store);

// If a new case continues an open creep, adds that creep's other series so that they are measured
// again too.
void include_known_creep(store::Store& store, Case& c);

// Opens a confirmed creep, or updates the open creep case that has the same base.
void report_creep(const tasks::EventContext& context, Case& c);

}  // namespace perfsheriff::cases
