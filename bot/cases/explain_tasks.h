// Plans the measurements that explain a case, and stores their results in it. They share a budget,
// so the most informative come first: the machine code and its layout, the matrix of the affected
// suites, the other suites, the other testbeds, a profile and, if the culprit is a revert, the
// change that it reverts.
//
// Nothing here uses the store, so both the daemon (explain.h) and subcommands call it:
//
//   while (const std::optional<Task> task = next_explaining_task(config, c)) {
//     take_explaining_answer(c, /* the task, once it has ended */);
//   }
#pragma once

#include <optional>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/task.h"

namespace perfsheriff::cases {

// The first measurement (bot/tasks/code.h). Unset if the case has no machine code to compare.
std::optional<Task> plan_code_task(const Config& config, const Case& c);
// The next measurement, without an owner or a priority. Unset when there is no more to measure.
std::optional<Task> next_explaining_task(const Config& config, Case& c);
// Stores the task's result in the case, even a failure. A cancelled task ends the explanation.
void take_explaining_answer(Case& c, const Task& task);

// Whether the case is a regression, a revert, or an improvement with `report.improvements` set.
bool deserves_an_issue(const Config& config, const Case& c);

}  // namespace perfsheriff::cases
