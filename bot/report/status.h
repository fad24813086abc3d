// Renders the state of the daemon and its queues for `perfsheriff status`. The JSON form is in
// json.h.
#pragma once

#include <string>

#include "bot/store/status.h"

namespace perfsheriff::report {

std::string status_text(const store::StatusReport& status);

}  // namespace perfsheriff::report
