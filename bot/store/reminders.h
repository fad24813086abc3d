// The `reminders` table: the issues that may still get their one reminder, each with the time from
// which it has waited. bot/cases/follow_up.h explains when they are sent.
#pragma once

#include <vector>

#include "bot/model/series.h"
#include "bot/store/store.h"

namespace perfsheriff::reminders {

void add(Store& store, Id case_id, Time since);
// Makes the case's reminder, if it still has one, wait from `since`.
void restart(Store& store, Id case_id, Time since);
// The cases that have waited since `time` or longer, except those still being investigated.
std::vector<Id> waiting_since(Store& store, Time time);
void remove(Store& store, Id case_id);

}  // namespace perfsheriff::reminders
