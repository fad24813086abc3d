// What an Actions job does for each type of event. A nightly or a comment runs the daemon for a
// limited time, and a pull request runs one check.
#pragma once

#include "bot/actions/job.h"
#include "bot/actions/outcome.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

// Handles a nightly or a comment. It runs the daemon on the existing store until no work is left or
// the deadline has passed.
//
// Comments are polled for both types of event. A comment's own run may never start, because GitHub
// drops a run that waits in a `concurrency` group when another run joins the group.
JobOutcome run_daemon_until(const Config& config, const WorkflowJob& job, Time deadline);

// Checks a pull request or a merge group (bot/pulls/check.h). The job's own result can serve as the
// required check, so a token that cannot post is enough.
//
// Throws bad input if the pull request comes from a fork and the job holds a credential that may be
// able to write. Nothing from the pull request has then been fetched or run.
JobOutcome compare_pull_request(const Config& config, const WorkflowJob& job, Time deadline);

}  // namespace perfsheriff::actions
