// A creep has no single culprit, so it is not bisected, and blames nobody. It is reported against
// the last accepted level, and as long as it goes on it stays one case.
#pragma once

#include <map>

#include "bot/domain/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

bool is_creep(const Case& c);

// For each series that is worse in an open creep, that case's base: nobody has accepted a later
// one.
std::map<SeriesKey, Id> bases_of_open_creeps(Store& store);

// If a new case goes on with an open creep, all that creep's series are measured again with it.
void include_known_creep(Store& store, Case& c);

// Opens a confirmed creep, or brings the open one with its base up to date.
void report_creep(const Step& step, Case& c);

}  // namespace perfsheriff
