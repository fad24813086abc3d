// The store outlives a job as an artifact: a cache may be evicted.
//
// No artifact is ever changed. Each job starts from the newest and adds one, so jobs that overlap
// cannot damage it; the last to end wins, and what the other has posted is found by its markers.
//
// A store holds commands that the next job runs beside a write token, and anybody's pull request
// can upload an artifact of any name. So it is taken only from a run that is known to be ours.
#pragma once

#include <string>
#include <vector>

#include "bot/actions/job.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

std::string artifact_name(const Config& config);

struct Restoration {
  bool restored = false;
  std::vector<std::string> passed_over;  // Why newer artifacts of our own runs were not taken.
};

// Puts the newest trusted store in the state folder, which must hold none. `workflows` are the
// files whose runs are trusted besides the job's own. Throws if GitHub cannot be asked: an empty
// store would then be saved over the history.
Restoration restore_state(const Config& config, const Job& job,
                          const std::vector<std::string>& workflows);

}  // namespace perfsheriff::actions
