// Starts and cancels checks as pull requests and the merge queue change.
//
// GitHub's lists lag, and webhooks arrive late or out of order. So both only say which pull request
// to look at. It is then fetched by its number, and that answer alone decides.
//
// GitHub's REST API does not list the merge queue, but each merge group is a branch, so git does.
#pragma once

#include <cstdint>

#include "bot/model/lookup.h"
#include "bot/model/pull_check.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::pulls {

// The owner of the lookups that this file queues.
inline constexpr Owner kPullWatchOwner{Owner::Kind::PullCheck, 0};

// Why `pull_requests.check` leaves this pull request out. Empty if it does not.
std::string_view why_not_checked(const PullState& pull, const Config& config);

// Queues the lookups that find what has changed, unless earlier ones are still unanswered. The
// merge queue is polled less often, but always at a start.
void start_pull_poll(const tasks::EventContext& context, bool at_start);
void on_pull_moved(const tasks::EventContext& context, std::int64_t number);
void on_merge_group(const tasks::EventContext& context, const MergeGroup& group);
void on_watch_lookup_settled(const tasks::EventContext& context, const Lookup& lookup);

// Registers the handler of MergeQueueQuestion. `config` must outlive it.
void add_merge_queue_answerer(Answerers& answerers, const Config& config);

}  // namespace perfsheriff::pulls
