// Kinds of trouble that a bisection meets, each played many times with the culprits moved about.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tests/support/simulated_search.h"

namespace perfsheriff::bisection {

struct Scenario {
  std::string_view name;
  Position last = 100;
  double threshold = 0.05;
  SimulatedMachine machine;
  std::vector<double> culprits;     // The factor of each, which must all be named.
  std::vector<double> small_steps;  // Factors under the threshold, which must not.
  double creep = 1;                 // A factor spread evenly over the range.
  std::size_t innocents = 0;        // Further metrics, which never change.
  std::size_t mirrors = 0;          // Further metrics that only repeat the first.
  Duration build_cost{300};
  // With these, the whole task is played and not the engine alone. Each game multiplies the size of
  // an outside change by 0.5 to 1.5, and moves it by up to `outside_spread` builds.
  std::optional<SimulatedBuilds> builds;
  int outside_spread = 0;
};

const std::vector<Scenario>& scenarios();
// Those in which a build is no pure function of its commit, or a checkout remembers its runs.
const std::vector<Scenario>& build_scenarios();

struct Score {
  int games = 0;
  int right = 0;        // The right verdict, with every culprit and nothing else.
  int wrong_blame = 0;  // Games that name an innocent commit.
  int builds = 0;
  int runs = 0;
  Duration spent{};
};

Score score(const Scenario& scenario, std::uint64_t seed, int games);

}  // namespace perfsheriff::bisection
