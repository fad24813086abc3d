#pragma once

#include <functional>
#include <vector>

#include "bot/config/config.h"
#include "bot/web/http.h"

namespace perfsheriff::web {

// All that the routes know of the loop, besides the store. Both are called from any thread.
struct LoopHooks {
  std::function<bool()> is_healthy;
  std::function<void()> wake;  // Something has been stored for it.
};

// All that the daemon serves. Reads the secrets. The configuration must outlive the routes.
std::vector<Route> web_routes(const Config& config, const LoopHooks& loop);

// `wake` is called when something has been stored. The configuration must outlive the route.
Route webhook_route(const Config& config, std::function<void()> wake);

}  // namespace perfsheriff::web
