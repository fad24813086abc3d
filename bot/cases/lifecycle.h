#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/model/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Events, as the daemon hands them over.
void on_case_task_ended(const Step& context, const Task& task);
void on_case_lookup_answered(const Step& context, const Lookup& lookup);
void on_case_overdue(const Step& context, Id id);

// Files it, unless it is an improvement that nobody asked to hear of.
void open_case(const Step& context, Case& c, const std::string& reason);
void dismiss(const Step& context, Case& c, Dismissal dismissal, const std::string& reason);

// Stores a new case, and gives it its id and its key. `cause` tells it from its siblings.
void add_case(const Step& context, Case& c, const std::string& cause = {});
// Saves it in that state, logs why, and has its issue brought up to date.
void move_to(const Step& context, Case& c, CaseState state, const std::string& reason);
// The same within a state.
void add_to_timeline(const Step& context, Case& c, const std::string& text);

// Cancels its tasks, its lookups and its timer.
void stop_work_on(const Step& context, Case& c);

// Its signals that are still pending, clearest first.
std::vector<SeriesThreshold> pending_targets(const Case& c);
// Starts the task as the case's own.
Id start_task(const Step& context, const Case& c, Task task);
// Starts a task for it, on the benches that hold the targets, filtered to them.
Id start_task(const Step& context, const Case& c, const Request& request,
              std::span<const SeriesThreshold> targets);

}  // namespace perfsheriff
