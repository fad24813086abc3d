// The measurements that explain a case, free of the store, so that a terminal takes them too:
//
//   while (const std::optional<Task> task = next_explaining_task(config, c)) {
//     take_explaining_answer(c, /* the task, once it has ended */);
//   }
//
// They share one budget, and the most telling go first: the matrix of the affected suites, the
// other suites, the other testbeds, a profile, and then the change that a revert undid.
#pragma once

#include <optional>

#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/task.h"

namespace perfsheriff {

// With no owner and no priority yet. Unset once there is nothing more to measure.
std::optional<Task> next_explaining_task(const Config& config, Case& c);
// However it ended. One that was cancelled is the last.
void take_explaining_answer(Case& c, const Task& task);

// Whether it is a change for the worse, a revert, or an improvement that people asked to hear of.
bool deserves_an_issue(const Config& config, const Case& c);

}  // namespace perfsheriff
