// The life of a case, with one file for each state. A state is entered through its `begin_`
// function, which starts the work that it waits for, and is left when that work's answer arrives.
//
//   suspected → confirming → bisecting → explaining → open → fixed, accepted or noise
//                   ↓            ↓
//               dismissed    dismissed, or open with its range
//
// Explaining begins with booking the change in the ledger (bot/cases/review.h), where it may turn
// out to be another case's. From then on the ledger says whether the case is open or fixed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/domain/case.h"
#include "bot/domain/lookup.h"
#include "bot/domain/task.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

// Events, as the daemon hands them over.
void on_case_task_ended(const Step& step, const Task& task);
void on_case_lookup_settled(const Step& step, const Lookup& lookup);
void on_case_overdue(const Step& step, Id id);

// Looks at the history of each series up to this nightly, whose points are stored.
void raise_suspicions(const Step& step, const Nightly& nightly, const std::string& testbed);

void begin_confirming(const Step& step, Case& c);
void end_confirming(const Step& step, Case& c, const Task& task);

void begin_bisecting(const Step& step, Case& c);
void end_bisecting(const Step& step, Case& c, const Task& task);

// At ends_of() the case, which needs no culprit.
void begin_explaining(const Step& step, Case& c);
// Once it is booked.
void go_on_explaining(const Step& step, Case& c);
void end_explaining(const Step& step, Case& c, const Task& task);

// Files it, unless it is an improvement that nobody asked to hear of.
void open_case(const Step& step, Case& c, const std::string& reason);
void dismiss(const Step& step, Case& c, Dismissal dismissal, const std::string& reason);

// Stores a new case, and gives it its id and its key. `cause` tells it from its siblings.
void add_case(const Step& step, Case& c, const std::string& cause = {});
// Saves it in that state, logs why, and has its issue brought up to date.
void move_to(const Step& step, Case& c, CaseState state, const std::string& reason);
// The same within a state.
void note(const Step& step, Case& c, const std::string& text);

// Cancels its tasks, its lookups and its timer.
void stop_work_on(const Step& step, Case& c);

// Its signals that are still pending, clearest first.
std::vector<Target> pending_targets(const Case& c);
// Starts the task as the case's own.
Id start_task(const Step& step, const Case& c, Task task);
// Starts a task for it, on the benches that hold the targets, filtered to them.
Id start_task(const Step& step, const Case& c, const Request& request,
              std::span<const Target> targets);

}  // namespace perfsheriff
