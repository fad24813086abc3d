// Plays the whole bisect task, with its rebuilds and retries, against a simulated project whose
// builds are no pure function of their commit. The same seed gives the same search.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bot/model/task.h"
#include "tests/support/simulated_project.h"

namespace perfsheriff::bisection {

// Sizes are fractions of a metric's value. Builds are numbered from 0 as they are started.
struct SimulatedBuilds {
  // Set for a nightly's alarm. Both ends are then kept builds that have run, and are builds 0
  // and 1.
  std::optional<BuildHistory> history;

  double chance_rate = 0;  // Of builds that come out slow, whatever their commit.
  double chance_size = 0;
  double scatter = 0;  // The deviation of every build's own offset.

  int outside_from = 0;  // The first build after a change in what builds fetch.
  double outside_size = 0;

  int cold_runs = 0;  // A checkout's first runs, which are slower.
  double cold_size = 0;
  double growth = 0;  // What each run of a checkout adds to its later ones.

  std::function<bool(int build, Position position)> build_fails;
  std::function<bool(int run)> run_fails;
  bool first = false;  // As BisectRequest::first.

  std::function<std::string(Position)> changed_file;  // The file that each commit changes.
  std::string profiled_file;  // If set, the suite has a profile, which puts all its time there.
  std::function<std::string(Position)> files_read;  // As Run::files_read.
};

struct SearchRecord {
  Bisection result;
  Duration spent{};
  std::vector<Duration> waits;          // That jobs were delayed by.
  std::vector<int> runs_at_announcing;  // For each culprit that was announced before the end.
  std::vector<std::string> progress;
};

SearchRecord play_task(const SimulatedProject& project, const SimulatedBuilds& builds,
                       std::uint64_t seed);

Position position_of(const Commit& commit);

}  // namespace perfsheriff::bisection
