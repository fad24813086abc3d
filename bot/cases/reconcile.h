#pragma once

#include <optional>

#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

enum class Reconciliation {
  Waiting,   // For revert tests. Only a case that is being explained waits.
  Absorbed,  // Other cases have taken all its steps, and it is dismissed.
  Own,       // It is booked, and goes on.
};

Reconciliation reconcile_with_ledger(const Step& context, Case& c);
// False if the task is no revert test of the case's.
bool take_revert_test(const Step& context, Case& c, const Task& task);

// The build with the case's culprit reverted. Unset if there is no one commit to revert.
std::optional<Revision> without_culprit(const Case& c, const Revision& revision);

}  // namespace perfsheriff
