// The state "explaining": once the change is narrowed down, the case gathers what its issue shows.
//
// It first looks up what the culprit changes, and enters the ledger (ledger.h). Next it compares
// the machine code, and tests for an effect of layout (bot/tasks/code.h). Only if the commit is
// still blamed after that does it keep the people to notify.
//
// Then it runs the measurements that explain_tasks.h plans, and opens the case.
#pragma once

#include "bot/cases/explain_tasks.h"
#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/model/task.h"
#include "bot/store/queues.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

// Explains the change between the case's bracketing_revisions(), so it needs no culprit.
void begin_explaining(const tasks::EventContext& context, Case& c);
// Called once the case has entered the ledger.
void continue_explaining(const tasks::EventContext& context, Case& c);
// Stores one task's result, and starts the next task or opens the case.
void end_explaining(const tasks::EventContext& context, Case& c, const Task& task);
// Looks up who to notify about the case's single culprit.
void ask_for_people(const tasks::EventContext& context, const Case& c,
                    store::lookups::RetryPolicy policy = store::lookups::RetryPolicy::Short);
// Stores the answer to a ChangeQuestion or a PeopleQuestion.
void on_explanation_lookup(const tasks::EventContext& context, Case& c, const Lookup& lookup);

}  // namespace perfsheriff::cases
