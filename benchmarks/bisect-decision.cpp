// How long the bisection engine takes to choose a job: the slowest and the mean over every decision
// of a simulated search of 500 commits. Fails past 50 ms for one metric, or 2 s for 1,000.
#include <algorithm>
#include <cstdio>
#include <string_view>

#include <fmt/core.h>

#include "tests/support/simulated_project.h"

using namespace perfsheriff;
using namespace perfsheriff::bisection;

namespace {

// A change close to the threshold on a bad machine, for a long search with much evidence.
SimulatedProject project_of(std::size_t moving, std::size_t innocent) {
  SimulatedProject project{.last = 500, .threshold = 0.02};
  project.machine = {.noise = 0.02, .spike_rate = 0.05, .burst_rate = 0.2, .wander = 0.03};
  project.metrics.assign(moving, {jumping({{333, 1.05}})});
  project.metrics.insert(project.metrics.end(), innocent, {jumping({})});
  return project;
}

bool is_quick_enough(std::string_view name, const SimulatedProject& project, Duration target) {
  const Game game = play(project, 1);
  const auto slowest = std::ranges::max(game.thinking);
  Duration total{};
  for (const Duration one : game.thinking) total += one;
  fmt::print("{:<26} {:>9} {:>5} {:>9.2f} {:>11.2f} {:>10.0f}\n", name, game.thinking.size(),
             game.runs, 1e3 * total.count() / static_cast<double>(game.thinking.size()),
             1e3 * slowest.count(), 1e3 * target.count());
  std::fflush(stdout);
  return slowest < target;
}

}  // namespace

int main() {
  fmt::print("metrics                    decisions  runs   mean ms  slowest ms  target ms\n");
  bool met = is_quick_enough("1", project_of(1, 0), Duration(0.05));
  met &= is_quick_enough("1,000, of which one moves", project_of(1, 999), Duration(2));
  met &= is_quick_enough("1,000 that all move", project_of(1000, 0), Duration(2));
  return met ? 0 : 1;
}
