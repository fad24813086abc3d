// The series of an ephemeral testbed. Its machine differs from job to job, so no two nights'
// values can be compared. Each nightly runs beside an earlier one, its anchor, and its point is the
// anchor's point times the ratio of the two. The series thus reads as if the first night's machine
// had stayed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/domain/case.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// What to ask of a testbed for a nightly: on an ephemeral one, with an anchor.
MeasureRequest measure_request(const Step& step, const Nightly& nightly,
                               const std::string& testbed);

// The readings of a task that has measured a nightly, as the points of their series.
std::vector<Reading> chained_readings(const Step& step, const Task& task);

// Bends the chain between the case's two nightlies to the ratio that the signal's rerun has
// measured, so that the links' errors do not raise it again. Returns the later point's new value.
std::optional<double> mend_chain(Store& store, const Case& c, const Signal& signal);

}  // namespace perfsheriff
