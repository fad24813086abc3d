// A made-up project on a made-up machine, for playing whole bisections in a few milliseconds.
// The same seed gives the same game.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// Sizes are fractions of a metric's value.
struct SimulatedMachine {
  double noise = 0.01;
  double spike_rate = 0;  // Of runs that are slower by a third on average.
  double burst_rate = 0;  // Of runs in a neighbour's bursts.
  double wander = 0;      // The deviation of its speed, which forgets itself in about an hour.
  double layout = 0;      // The deviation of each build's own lasting offset.
  double crash_rate = 0;
  std::optional<int> halves_after;  // After this many runs, it has half its speed for good.
  bool keeps_builds = true;         // If not, each job also gets another machine, give or take 10%.
  bool one_machine = true;          // If not, likewise, but the machines share their builds.
  double burst_cost = 0.15;
  double burst_runs = 6;  // Their mean length.
  int quiet_runs = 0;     // No burst starts before this many runs.
};

// The machine's part in each run.
class MachineNoise {
 public:
  MachineNoise(const SimulatedMachine& machine, std::uint64_t seed)
      : machine_(machine), random_(seed) {}

  std::mt19937_64& random() { return random_; }
  double normal(double deviation) { return deviation * normal_(random_); }
  bool happens(double chance) { return std::bernoulli_distribution(chance)(random_); }

  void pass(Duration time);
  void start_job();
  // What all metrics of the next run share, as a logarithm.
  double next_run();

 private:
  SimulatedMachine machine_;
  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  double make_ = 0;
  double speed_ = 0;
  bool bursting_ = false;
  int runs_ = 0;
};

// What a perfect machine would read at a position.
using Truth = std::function<Observation(Position)>;

struct SimulatedMetric {
  Truth truth;
  bool exact = false;     // Untouched by the machine, as a count or a size is.
  bool mirrored = false;  // Always the reciprocal of the metric before it.
};

struct SimulatedProject {
  Position last = 16;
  std::vector<SimulatedMetric> metrics;
  double threshold = 0.05;
  SimulatedMachine machine;
  std::set<Position> broken;
  Duration build_cost{300};
  Duration run_cost{20};
  std::optional<Duration> budget;
  std::vector<double> weights;  // As Search::weights.
};

struct Jump {
  Position at = 0;
  double factor = 1;
};
// Starts at 10, and is multiplied at each jump.
Truth jumping(std::vector<Jump> jumps);
// Multiplies a truth by a factor that grows evenly from 1 at position 0 to `factor` at `end`.
Truth creeping(Truth truth, Position end, double factor);
// One value for each position.
Truth reading(std::vector<double> values);

struct Game {
  SearchVerdict verdict;
  Search search;  // As it stood at the verdict.
  std::vector<NextJob> jobs;
  int builds = 0;
  int runs = 0;
  Duration spent{};
  std::vector<Duration> thinking;  // The real time that each decision took.
};

Game play(const SimulatedProject& project, std::uint64_t seed);

}  // namespace perfsheriff::bisection
