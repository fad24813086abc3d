// The runs of a testbed's workflow. One list speaks for all of them, and the pace of asking leaves
// most of GitHub's hourly quota to the rest of the bot, however many slots there are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/github/actions.h"

namespace perfsheriff {

// A cached list of the runs of a testbed's workflow. One list serves all jobs. Requests are
// rate-limited, so most of GitHub's hourly quota is left for the rest of the bot, however many
// slots the testbed has.
class WorkflowRunCache {
 public:
  WorkflowRunCache(github::Actions& actions, std::string repo, std::string workflow,
                   const Clock& clock);

  // Fetches the list again if it is older than `age` and the rate limit allows. `sought` is the
  // number of active runs. An error is stored in failure(), and not thrown.
  void refresh(Duration age, std::size_t sought);
  // Increases with each attempt to fetch the list, whether or not it succeeds.
  std::int64_t generation() const { return generation_; }
  const std::string& failure() const { return failure_; }
  const std::vector<github::WorkflowRun>& runs() const { return runs_; }

  // Finds a run by its id if that is known, and otherwise by its title. With an id, it asks GitHub
  // directly if the list lacks the run, and so may throw.
  std::optional<github::WorkflowRun> find(const std::string& title, std::optional<std::int64_t> id);

 private:
  void count_requests(std::size_t requests);

  github::Actions& actions_;
  std::string repo_;
  std::string workflow_;
  const Clock& clock_;
  std::vector<github::WorkflowRun> runs_;  // Newest first.
  std::string failure_;
  std::int64_t generation_ = 0;
  Time listed_at_;
  Time next_request_at_;
};

}  // namespace perfsheriff
