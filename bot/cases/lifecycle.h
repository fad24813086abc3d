// The state machine of a case, and the operations that all states share.
//
//   suspected → confirming → bisecting → explaining → open → fixed, accepted or noise
//                   ↓            ↓
//               dismissed    dismissed, or open with its range
//
//   suspected        bot/nightly/detection.h   the history shows a change
//   confirming       confirm.h                 interleaved runs test whether it is real
//   bisecting        bisect.h                  a search looks for the commit
//   explaining       explain.h                 more measurements are made for the issue
//   open             follow_up.h               the issue is updated after each nightly
//   fixed            fix_check.h               the fix has been verified
//   accepted, noise  triage.h                  a person has decided
//
// People can also name an open case's culprit, or join it to another (triage.h).
//
// A state's `begin_` function starts the task that the state waits for, and its `end_` function
// handles the result. Explaining begins by entering the change in the ledger (ledger.h), where it
// may turn out to belong to another case. From then on, the ledger decides whether the case is open
// or fixed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/model/task.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// Event handlers, called by the daemon. A task's result is routed by the task's purpose. It is
// dropped if the case has left the state that was waiting for it.
void on_case_task_ended(const tasks::EventContext& context, const Task& task);
void on_case_lookup_answered(const tasks::EventContext& context, const Lookup& lookup);
// Files what is known so far, when `report.wait` has passed and the investigation is not over.
void on_case_overdue(const tasks::EventContext& context, Id id);

// Ends the investigation and files the issue. No issue is filed if the change belongs to another
// case, is already fixed or waived, or is an improvement that nobody asked to be told about.
void open_case(const tasks::EventContext& context, Case& c, const std::string& reason);
void dismiss(const tasks::EventContext& context, Case& c, Dismissal dismissal,
             const std::string& reason);

// Stores a new case, and sets its id and key. `cause` distinguishes cases of the same range.
void add_case(const tasks::EventContext& context, Case& c, const std::string& cause = {});
// Changes the case's state, and adds the reason to its timeline.
void move_to(const tasks::EventContext& context, Case& c, CaseState state,
             const std::string& reason);
// Logs the text, adds it to the timeline, saves the case, and queues an update of its issue.
void add_to_timeline(const tasks::EventContext& context, Case& c, const std::string& text);

// Cancels the case's tasks, lookups and timer.
void stop_work_on(const tasks::EventContext& context, Case& c);

// The series of the signals whose cause is still pending, clearest first.
std::vector<SeriesThreshold> pending_targets(const Case& c);
// Starts a task that the case owns. It runs in the background unless the case has a regression or
// may fix one.
Id start_task(const tasks::EventContext& context, const Case& c, Task task);
// The same, on the cells of the case's testbed that contain the targets, filtered to those targets.
Id start_task(const tasks::EventContext& context, const Case& c, const Request& request,
              std::span<const SeriesThreshold> targets);

}  // namespace perfsheriff::cases
