#pragma once

#include "core/base/clock.h"

namespace perfsheriff {

// From now on SIGTERM, SIGINT and SIGHUP only make `stop_requested` true.
void catch_stop_signals();
bool stop_requested();
// For the main thread, which is the one that Linux gives a signal to: that ends the sleep.
void sleep_until_signal(Duration limit);
// How often a loop that waits should look at `stop_requested`.
constexpr Duration kStopCheck = 200ms;

// From now on SIGHUP asks for a reload instead.
void catch_reload_signal();
// True once for any number of signals since the last call.
bool take_reload_request();

}  // namespace perfsheriff
