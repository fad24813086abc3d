#pragma once

#include <functional>
#include <vector>

#include "bot/config/config.h"
#include "bot/web/http.h"

namespace perfsheriff {

// All that the routes know of the loop, besides the store. Both are called from any thread.
struct LoopHooks {
  std::function<bool()> is_healthy;
  std::function<void()> wake;  // Something has been stored for it.
};

// All that the daemon serves. Reads the secrets. The configuration must outlive the routes.
std::vector<Route> web_routes(const Config& config, const LoopHooks& loop);

}  // namespace perfsheriff
