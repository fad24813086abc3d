// The decision of a pull request's check: which results of a comparison keep it from passing.
//
// A check passes only if everything was measured and nothing regressed. So it also objects to a
// benchmark that broke or was removed, to a suite cell that gave no result, and to a result that
// stays unclear with its estimate past the threshold. It does not object to a benchmark that fails
// at the base too, since every pull request would then need a waiver.
#pragma once

#include <span>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/pull_check.h"
#include "bot/model/task.h"

namespace perfsheriff::pulls {

// The objections to what a compare task found. The task has ended, and may have failed.
std::vector<Objection> find_objections(const Task& comparison, const Config& config);

// Excuses the open objections that are no larger than what the check's waiver holds for the same
// series on the same testbed. What was not measured is excused only at the head that was waived.
void apply_waiver(PullCheck& check);

}  // namespace perfsheriff::pulls
