// A pull request's own job: its head against the merge base, in interleaved rounds. The job is the
// pull request's check, so it posts nothing and needs no permission to write.
#pragma once

#include "bot/actions/job.h"
#include "bot/actions/outcome.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

// Throws bad input, with nothing of the pull request fetched or run, if it comes from a fork and
// the job holds a credential that may be able to write.
Outcome compare_pull_request(const Config& config, const Job& job, Time deadline);

}  // namespace perfsheriff::actions
