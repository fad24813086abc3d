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

class RunWatch {
 public:
  RunWatch(github::Actions& actions, std::string repo, std::string workflow, const Clock& clock);

  // Lists the runs again, if the list is older than `age` and the pace allows. `sought` is how many
  // runs are in flight. A failure is kept, not thrown.
  void refresh(Duration age, std::size_t sought);
  // Counts the lists, and the failures to get one.
  std::int64_t edition() const { return edition_; }
  const std::string& failure() const { return failure_; }
  const std::vector<github::WorkflowRun>& runs() const { return runs_; }

  // A run whose id is known is also found if the list lags, or has moved on. May throw.
  std::optional<github::WorkflowRun> find(const std::string& title, std::optional<std::int64_t> id);

 private:
  void spend(std::size_t requests);

  github::Actions& actions_;
  std::string repo_;
  std::string workflow_;
  const Clock& clock_;
  std::vector<github::WorkflowRun> runs_;  // Newest first.
  std::string failure_;
  std::int64_t edition_ = 0;
  Time listed_at_;
  Time paid_until_;
};

}  // namespace perfsheriff
