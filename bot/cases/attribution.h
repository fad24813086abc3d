// What a confirmed change is, before anybody hears of it: a step that the ledger has already, the
// fix of a regression, the return of one, or news.
#pragma once

#include <optional>
#include <span>

#include "bot/domain/case.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

enum class Attribution {
  Waiting,   // For revert tests. Only a case that is being explained waits.
  Absorbed,  // Other cases have taken all its steps, and it is dismissed.
  Own,       // It is booked, and goes on.
};

Attribution attribute(const Step& step, Case& c);
// False if the task is no revert test of the case's.
bool take_revert_test(const Step& step, Case& c, const Task& task);

// The build with the case's culprit reverted. Unset if there is no one commit to revert.
std::optional<Revision> without_culprit(const Case& c, const Revision& revision);

// returns.cpp. The case whose change has landed again: reverted and reapplied, or rebased.
std::optional<Case> earlier_landing(const Step& step, const Case& c,
                                    std::span<const Signal> signals);
// The earlier case's issue shows this landing from now on.
void take_new_landing(const Step& step, Case& earlier, const Case& c, std::vector<Signal> signals);

}  // namespace perfsheriff
