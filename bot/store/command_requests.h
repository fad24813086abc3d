// The `orders` table, which holds `/perf` command requests. They are never deleted, so a comment is
// carried out only once, however often it is delivered.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bot/model/command.h"
#include "bot/store/store.h"

namespace perfsheriff::store::command_requests {

// Stores the request, sets its id, and queues the event that starts it. Returns false if its
// comment already has a request.
bool add(Store& store, CommandRequest& request);
// Saves everything except `reply_id`, which only the outbox sets.
void save(Store& store, const CommandRequest& request);
void set_reply(Store& store, Id id, std::int64_t reply);

// Restarts the requests that failed on an issue while the store had no case for that issue.
void retry_failed(Store& store, std::string_view repo, std::int64_t issue);

CommandRequest get(Store& store, Id id);
// The other requests in `state` on the same thread or the same case, oldest first.
std::vector<CommandRequest> related(Store& store, const CommandRequest& request,
                                    CommandRequest::State state);

}  // namespace perfsheriff::store::command_requests
