// What `compare` and `bisect` go on to measure once they have found a change. Nothing of it is
// stored as a case or posted.
#pragma once

#include <vector>

#include "bot/config/config.h"
#include "bot/domain/task.h"
#include "bot/report/issue.h"

namespace perfsheriff {

// For each culprit or step between versions that the task found, the issue that the daemon would
// write. Each explanation has the task's budget again.
// With `only_stored`, it measures nothing, and uses what was measured for the same search before.
std::vector<IssueText> issues_of(Config config, const Task& bisect, const Bisection& bisection,
                                 bool only_stored);

// Of the cells in which speed changed most. Empty if there is none, or its suite has no `profile`.
std::vector<ProfileDifference> profiles_of(const Config& config, const Task& compare,
                                           const std::vector<Comparison>& rows);

}  // namespace perfsheriff
