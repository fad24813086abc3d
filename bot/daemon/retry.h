#pragma once

#include <exception>

#include "bot/store/store.h"

namespace perfsheriff {

// When to try again after `attempts` tries: 1 s, 4 s, 16 s and so on, up to an hour. A failure
// that will not pass by itself waits the hour at once, and a rate limit as long as it asks.
Retry retry_after(const std::exception& failure, int attempts, Time now);

}  // namespace perfsheriff
