// POST /webhook. GitHub never sends a delivery again by itself and waits ten seconds for an answer,
// so the route only checks the signature and stores what is to be done.
#pragma once

#include <functional>

#include "bot/config/config.h"
#include "bot/web/http.h"

namespace perfsheriff {

// `wake` is called when something has been stored. The configuration must outlive the route.
Route webhook_route(const Config& config, std::function<void()> wake);

}  // namespace perfsheriff
