#pragma once

#include "bot/actions/job.h"
#include "bot/actions/outcome.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

// For a nightly or a comment. Comments are polled on either occasion, since GitHub drops a run
// that waits in a `concurrency` group when another joins it.
Outcome work_a_shift(const Config& config, const Job& job, Time deadline);

// Throws bad input, with nothing of the pull request fetched or run, if it comes from a fork and
// the job holds a credential that may be able to write.
Outcome compare_pull_request(const Config& config, const Job& job, Time deadline);

}  // namespace perfsheriff::actions
