// A person who closes an issue as completed claims that its regression is fixed. The claim waits
// for the next build, which gets a fix check (fix_check.h). The issue is reopened only if that
// check measures a regression that is left.
#pragma once

#include <string>

#include "bot/model/case.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::cases {

void record_claim(const tasks::EventContext& context, Case& c, const std::string& who,
                  Time closed_at);
// Schedules the fix check of each claim for which a new enough build has arrived.
void schedule_claim_checks(const tasks::EventContext& context);
// Concludes each claim whose check has ended. If it is untrue, the issue is reopened with the
// figures. If no run can test it, the regression is waived.
void resolve_claims(const tasks::EventContext& context);

}  // namespace perfsheriff::cases
