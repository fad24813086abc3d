// What people say and do on GitHub. Webhooks only make it known sooner: the poll finds all of it.
#pragma once

#include <cstdint>

#include "bot/domain/lookup.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

bool comment_poll_is_due(const Step& context);
// False, with nothing done, without GitHub or while an earlier poll is unanswered.
bool start_comment_poll(const Step& context);
// Finds out whether a person has closed or reopened that issue, if it is a case's.
void check_manual_state_change(const Step& context, std::int64_t issue);
// For the lookups of the two above.
void on_threads_lookup_settled(const Step& context, const Lookup& lookup);

}  // namespace perfsheriff
