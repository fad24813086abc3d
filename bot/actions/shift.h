// A job's turn at the daemon's work: it goes on from the store until nothing is left, or no time.
#pragma once

#include "bot/actions/job.h"
#include "bot/actions/outcome.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

// For a nightly or a comment. Comments are polled on either occasion, since GitHub drops a run
// that waits in a `concurrency` group when another joins it.
Outcome work_a_shift(const Config& config, const Job& job, Time deadline);

}  // namespace perfsheriff::actions
