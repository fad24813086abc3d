// The routes that the daemon serves. routes.cpp has the webhook, and then the table of all routes.
#pragma once

#include <functional>
#include <vector>

#include "bot/config/config.h"
#include "bot/web/http.h"

namespace perfsheriff::web {

// The routes' only link to the main loop, apart from the store. Any thread may call these.
struct LoopHooks {
  std::function<bool()> is_healthy;
  std::function<void()> wake;  // Tells the loop that there is new work for it.
};

// Returns all routes, and reads the secrets that they need. `config` must outlive the routes.
std::vector<Route> web_routes(const Config& config, const LoopHooks& loop);

// Returns the route for POST /webhook. It calls `wake` after it has stored an event. `config` must
// outlive the route.
Route webhook_route(const Config& config, std::function<void()> wake);

}  // namespace perfsheriff::web
