// Restores the store from the workflow artifact that an earlier job saved. An artifact is used
// because a cache may be evicted.
//
// Artifacts are never modified. Each job starts from the newest one and adds another, so jobs that
// overlap cannot corrupt the state. The last job to end wins, and the other job's posts are found
// again by their markers.
//
// The store holds commands that the next job runs while it has a write token, and anybody's pull
// request can upload an artifact of any name. So a store is taken only from a trusted workflow run
// of this repository's own branch.
#pragma once

#include <string>
#include <vector>

#include "bot/actions/job.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

std::string artifact_name(const Config& config);

struct RestoreResult {
  bool restored = false;
  // Why newer artifacts from this repository's runs were not used.
  std::vector<std::string> skipped;
};

// Puts the newest trusted store in the state directory, which must not have one yet. `workflows`
// lists the workflow files that are trusted besides the job's own. Throws if GitHub cannot be
// queried, because the job would otherwise save an empty store over the history.
RestoreResult restore_state(const Config& config, const WorkflowJob& job,
                            const std::vector<std::string>& workflows);

}  // namespace perfsheriff::actions
