// What GitHub's failures mean. Above all 403, which may say "wait", "you lack a permission" or
// "this thread is locked".
#pragma once

#include <optional>
#include <string_view>

#include "bot/github/http.h"
#include "core/base/clock.h"
#include "core/base/error.h"

namespace perfsheriff::github {

// How long to wait, if this is a rate limit. `streak` counts the limits just before it.
std::optional<Duration> rate_limit_wait(const HttpResponse& response, Time now, int streak);

// Any other failure of `action`: try again if the fault is GitHub's, bad input if the operator can
// mend it, and give up if the request can never work.
Error refusal_of(std::string_view action, const HttpResponse& response);

}  // namespace perfsheriff::github
