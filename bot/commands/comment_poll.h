// Polls GitHub for new comments, and for issues that a person has closed or reopened. The poll
// finds all of these by itself, so webhooks only reduce the delay.
#pragma once

#include <cstdint>

#include "bot/model/lookup.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::commands {

bool comment_poll_is_due(const tasks::EventContext& context);
// Queues a lookup for new comments. Returns false, and does nothing, if GitHub is not configured or
// an earlier poll is still unanswered.
bool start_comment_poll(const tasks::EventContext& context);
// If `issue` belongs to a case, queues a lookup that asks whether a person closed or reopened it.
void check_manual_state_change(const tasks::EventContext& context, std::int64_t issue);
// Applies the result of a lookup that either of the two functions above queued.
void on_threads_lookup_settled(const tasks::EventContext& context, const Lookup& lookup);

}  // namespace perfsheriff::commands
