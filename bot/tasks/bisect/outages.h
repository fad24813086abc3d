// Tells a broken commit from an outage. One failure is not yet evidence, since a registry may have
// been down. A commit is broken once it has failed twice with a working build in between. After
// several failures in a row, a commit that is known to build is built again as a control. If that
// fails too, the failures are forgotten, and the search waits until a control works.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/tasks/desk.h"

namespace perfsheriff::bisection {

inline constexpr const char* kControlLabel = "control";

// What has come of all the builds of one recipe in a task. It points into the jobs.
class BuildLog {
 public:
  struct Made {
    const BuildOutcome* first = nullptr;
    const BuildOutcome* last = nullptr;
    int times = 0;  // More than once if the machine did not keep it.
  };
  struct Failure {
    std::string reason;
    bool another_built_since = false;
    bool confirmed = false;
  };

  // `control` is a commit that is known to build before any job shows one.
  BuildLog(std::span<const FinishedJob> jobs, Recipe recipe, std::optional<Revision> control);

  const Recipe& recipe() const { return recipe_; }
  // Each is null if there is none. They take a build's key.
  const Made* made(const std::string& key) const;
  const Failure* failure(const std::string& key) const;

  // A commit that is known to build.
  const std::optional<Revision>& control() const { return control_; }
  bool suspects_an_outage() const;
  // Of the controls since the last build that worked.
  const std::vector<std::string>& control_failures() const { return control_failures_; }

 private:
  void add_success(const Build& build, const BuildOutcome& outcome, bool is_control);
  void add_failure(const Build& build, const BuildOutcome& outcome);

  Recipe recipe_;
  std::map<std::string, Made> made_;
  std::map<std::string, Failure> failures_;
  std::vector<std::string> streak_;  // Those that first failed since the last build that worked.
  std::vector<std::string> control_failures_;
  std::optional<Revision> control_;
  bool any_built_ = false;  // By these jobs, and not only found in the cache.
};

// The same for runs: an outage is a row of jobs in which everything fails, even builds that ran
// well before.
struct RunOutage {
  Revision control;
  int tries = 0;  // The jobs that have failed since it was recognised.
  std::string reason;
};

// Removes the jobs of outages, and those in which only a failed build was to run. Returns the
// outage that is still going on, if any.
std::optional<RunOutage> drop_outages(std::vector<const FinishedJob*>& jobs);

// How long to wait after so many failed tries: seconds at first, and then until something else has
// been built, or for an hour. Throws once that has gone on for days.
Desk::Delay delay_after(std::size_t tries, const std::string& reason);

}  // namespace perfsheriff::bisection
