// Reconciles a confirmed change with the ledger (bot/model/ledger.h), before it gets an issue. In
// each series, the change is one of these:
//
//  - a step that the ledger already has, for example from another testbed;
//  - the fix of an earlier regression (credit.h decides which), which may close that case;
//  - a side effect of reverting or fixing a regression, which gets no issue;
//  - an earlier case's change that has landed again, which reopens that case;
//  - new, and booked to this case.
#pragma once

#include <optional>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

enum class Reconciliation {
  Waiting,          // Revert tests are running. Only a case in the state "explaining" waits.
  BookedElsewhere,  // Other cases have taken the steps of its cause, so it does not go on.
  NewChange,        // The case has new steps, which are booked, and it goes on.
};

Reconciliation reconcile_with_ledger(const tasks::EventContext& context, Case& c);
// Stores the result of a task that is one of the case's revert tests.
void end_revert_test(const tasks::EventContext& context, Case& c, const Task& task);

// `revision` with the case's culprit reverted. Unset unless the culprit is a single commit of the
// project that a bisection found, and the revision is compiled.
std::optional<Revision> without_culprit(const Case& c, const Revision& revision);

}  // namespace perfsheriff::cases
