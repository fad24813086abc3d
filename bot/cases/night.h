// From a measured nightly to its points.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/domain/task.h"
#include "bot/store/nightlies.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// As Night::plan.
std::string plan_of(const std::vector<Bench>& benches);
bool needs_measuring(const std::optional<Night>& night, const std::string& plan);

// Stores the night and its points, and raises no suspicion.
void record_night(const Step& step, const Nightly& nightly, const Task& task);
void on_nightly_measured(const Step& step, const Task& task);

}  // namespace perfsheriff
