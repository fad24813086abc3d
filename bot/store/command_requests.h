#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bot/model/command.h"
#include "bot/store/store.h"

namespace perfsheriff::command_requests {

// Gives it its id, and has the next step look at it. False if its comment has an order already.
bool add(Store& store, CommandRequest& request);
// All but its reply's id, which is the outbox's to set.
void save(Store& store, const CommandRequest& request);
void set_reply(Store& store, Id id, std::int64_t reply);

// Starts over the orders that failed on an issue while the store had no case for it.
void retry_failed(Store& store, std::string_view repo, std::int64_t issue);

CommandRequest get(Store& store, Id id);
// The others in that state on the same thread or the same case, oldest first.
std::vector<CommandRequest> related(Store& store, const CommandRequest& request,
                                    CommandRequest::State state);

}  // namespace perfsheriff::command_requests
