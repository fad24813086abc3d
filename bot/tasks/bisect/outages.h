// Tells a broken commit from an outage. One failed build proves nothing, since a package registry
// may have been down. A commit counts as broken once it has failed twice, with a successful build
// in between. After several failures in a row, a commit that is known to build is built again as a
// control. If that fails too, the failures are discarded, and the search waits until a control
// succeeds.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/tasks/task_context.h"

namespace perfsheriff::bisection {

inline constexpr const char* kControlLabel = "control";

// The results of all builds of one recipe in a task. It points into the jobs.
class BuildLog {
 public:
  struct Success {
    const BuildOutcome* first = nullptr;
    const BuildOutcome* last = nullptr;
    int times = 0;  // More than one if the machine did not keep the build.
  };
  struct Failure {
    std::string reason;
    bool another_built_since = false;
    bool confirmed = false;
  };

  // `control` is a revision that is known to build even before any job has run.
  BuildLog(std::span<const tasks::FinishedJob> jobs, Recipe recipe,
           std::optional<Revision> control);

  const Recipe& recipe() const { return recipe_; }
  // These look a build up by its key, and return null if there is no such record.
  const Success* made(const std::string& key) const;
  const Failure* failure(const std::string& key) const;

  // A revision that is known to build, for use as a control.
  const std::optional<Revision>& control() const { return control_; }
  bool suspects_an_outage() const;
  // Why each control failed, since the last successful build.
  const std::vector<std::string>& control_failures() const { return control_failures_; }

 private:
  void add_success(const Build& build, const BuildOutcome& outcome, bool is_control);
  void add_failure(const Build& build, const BuildOutcome& outcome);

  Recipe recipe_;
  std::map<std::string, Success> made_;
  std::map<std::string, Failure> failures_;
  std::vector<std::string> streak_;  // The builds that first failed since the last successful one.
  std::vector<std::string> control_failures_;
  std::optional<Revision> control_;
  bool any_built_ = false;  // Whether these jobs built anything, as opposed to finding it cached.
};

// An outage of runs: consecutive jobs in which everything fails, even builds that ran well before.
struct RunOutage {
  Revision control;
  int tries = 0;  // The jobs that have failed since it was recognised.
  std::string reason;
};

// Removes the jobs that ran during outages, and those that ran nothing because a build failed.
// Returns the outage that is still going on, if any.
std::optional<RunOutage> drop_outages(std::vector<const tasks::FinishedJob*>& jobs);

// How long to wait after this many failed tries: seconds at first, and then an hour, or until
// something else has been built. Throws once that has gone on for days.
tasks::TaskContext::Delay delay_after(std::size_t tries, const std::string& reason);

}  // namespace perfsheriff::bisection
