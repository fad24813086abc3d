#pragma once

#include <optional>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/model/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// At ends_of() the case, which needs no culprit.
void begin_explaining(const Step& context, Case& c);
// Once it is booked.
void continue_explaining(const Step& context, Case& c);
void end_explaining(const Step& context, Case& c, const Task& task);
void on_explanation_lookup(const Step& context, Case& c, const Lookup& lookup);

// With no owner and no priority yet. Unset once there is nothing more to measure.
std::optional<Task> next_explaining_task(const Config& config, Case& c);
// However it ended. One that was cancelled is the last.
void take_explaining_answer(Case& c, const Task& task);

// Whether it is a change for the worse, a revert, or an improvement that people asked to hear of.
bool deserves_an_issue(const Config& config, const Case& c);

}  // namespace perfsheriff
