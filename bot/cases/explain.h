// The state "explaining": once the change is narrowed down, the case gathers what its issue shows.
//
// It first looks up what the culprit changes, and enters the ledger (ledger.h). Next it compares
// the machine code, and tests for an effect of layout (bot/tasks/code.h). Only if the commit is
// still blamed after that does it look up who to notify.
//
// Then it measures, most informative first and within a shared budget: the matrix of the
// affected suites, the other suites, the other testbeds, a profile, and, if the culprit is a
// revert, the original change.
//
// The functions that plan those measurements do not use the store, so subcommands call them too:
//
//   while (const std::optional<Task> task = next_explaining_task(config, c)) {
//     take_explaining_answer(c, /* the task, once it has ended */);
//   }
#pragma once

#include <optional>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/model/task.h"
#include "bot/store/queues.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff {

// Explains the change between the case's bracketing_revisions(), so it needs no culprit.
void begin_explaining(const EventContext& context, Case& c);
// Called once the case has entered the ledger.
void continue_explaining(const EventContext& context, Case& c);
// Stores one task's result, and starts the next task or opens the case.
void end_explaining(const EventContext& context, Case& c, const Task& task);
// Looks up who to notify about the case's single culprit.
void ask_for_people(const EventContext& context, const Case& c,
                    lookups::RetryPolicy policy = lookups::RetryPolicy::Short);
// Stores the answer to a ChangeQuestion or a PeopleQuestion.
void on_explanation_lookup(const EventContext& context, Case& c, const Lookup& lookup);

// The next measurement, without an owner or a priority. Unset when there is no more to measure.
std::optional<Task> next_explaining_task(const Config& config, Case& c);
// Stores the task's result in the case, even a failure. A cancelled task ends the explanation.
void take_explaining_answer(Case& c, const Task& task);

// Whether the case is a regression, a revert, or an improvement with `report.improvements` set.
bool deserves_an_issue(const Config& config, const Case& c);

}  // namespace perfsheriff
