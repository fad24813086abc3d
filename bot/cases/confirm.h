#pragma once

#include <map>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/store/store.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

void begin_confirming(const Step& context, Case& c);
void end_confirming(const Step& context, Case& c, const Task& task);

struct MachineDifference {
  std::vector<FactChange> changes;  // Facts first, then the canaries that moved.
  std::string summary;              // In words. It says so too if nothing is known to differ.
};

MachineDifference machine_difference(Store& store, const Case& c);

bool is_creep(const Case& c);

// For each series that is worse in an open creep, that case's base: nobody has accepted a later
// one.
std::map<SeriesKey, Id> bases_of_open_creeps(Store& store);

// If a new case goes on with an open creep, all that creep's series are measured again with it.
void include_known_creep(Store& store, Case& c);

// Opens a confirmed creep, or brings the open one with its base up to date.
void report_creep(const Step& context, Case& c);

}  // namespace perfsheriff
