// The second stage of a nightly: storing a finished measurement as points of the series.
//
// An ephemeral testbed has a different machine for each job, so values from two nights cannot be
// compared. Its series are chain-linked instead, like a price index. Each nightly runs in one job
// with an earlier nightly, its anchor, and its point is the anchor's point times the ratio of the
// two. The series then reads as if every night had run on the first night's machine.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/task.h"
#include "bot/store/nightlies.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::nightly {

// Whether a nightly must be measured on a testbed, given its night there so far and the current
// plan_hash().
bool needs_measuring(const std::optional<store::Night>& night, const std::string& plan);

// Stores the night and its points, without running the detector.
void record_night(const tasks::EventContext& context, const Nightly& nightly, const Task& task);
// Records the night, and queues the event that runs the detector on it.
void on_nightly_measured(const tasks::EventContext& context, const Task& task);

// The request that measures a nightly on a testbed. On an ephemeral testbed it has an anchor.
MeasureRequest measure_request(const tasks::EventContext& context, const Nightly& nightly,
                               const std::string& testbed);

// The readings of a finished task, chain-linked if its request has an anchor.
std::vector<Reading> chained_readings(const tasks::EventContext& context, const Task& task);

}  // namespace perfsheriff::nightly
