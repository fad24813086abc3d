#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/task.h"
#include "bot/store/nightlies.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

bool needs_measuring(const std::optional<Night>& night, const std::string& plan);

// Stores the night and its points, and raises no suspicion.
void record_night(const Step& context, const Nightly& nightly, const Task& task);
void on_nightly_measured(const Step& context, const Task& task);

// What to ask of a testbed for a nightly: on an ephemeral one, with an anchor.
MeasureRequest measure_request(const Step& context, const Nightly& nightly,
                               const std::string& testbed);

// The readings of a task that has measured a nightly, as the points of their series.
std::vector<Reading> chained_readings(const Step& context, const Task& task);

}  // namespace perfsheriff
