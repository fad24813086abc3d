// One function for each kind of task (see bot/tasks/desk.h). An Error that it throws fails the
// task.
#pragma once

#include <optional>

#include "bot/domain/task.h"
#include "bot/tasks/desk.h"

namespace perfsheriff {

std::optional<MeasureAnswer> advance_task(Desk& desk, const MeasureRequest& request);
std::optional<CompareAnswer> advance_task(Desk& desk, const CompareRequest& request);
std::optional<Bisection> advance_task(Desk& desk, const BisectRequest& request);
std::optional<ProfileAnswer> advance_task(Desk& desk, const ProfileRequest& request);

}  // namespace perfsheriff
