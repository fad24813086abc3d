#include "tests/support/simulated_project.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace perfsheriff::bisection {
namespace {

constexpr double kMeanSpike = 0.3;
constexpr Duration kWanderMemory{3600};
constexpr double kSpreadOfMachines = 0.1;

class Laboratory {
 public:
  Laboratory(const SimulatedProject& project, std::uint64_t seed)
      : project_(project), machine_(project.machine), noise_(machine_, seed) {
    game_.search = {.last = project.last,
                    .thresholds = std::vector(project.metrics.size(), project.threshold),
                    .weights = project.weights,
                    .build_cost = project.build_cost,
                    .run_cost = project.run_cost,
                    .keeps_builds = machine_.keeps_builds,
                    .one_machine = machine_.one_machine};
  }

  Game play() {
    while (true) {
      if (project_.budget) game_.search.budget_left = *project_.budget - game_.spent;
      const Stopwatch watch;
      Decision decision = decide(game_.search);
      game_.thinking.push_back(watch.elapsed());
      if (auto* verdict = std::get_if<SearchVerdict>(&decision)) {
        game_.verdict = std::move(*verdict);
        return game_;
      }
      work(game_.jobs.emplace_back(std::get<NextJob>(decision)));
    }
  }

 private:
  void pass(Duration time) {
    game_.spent += time;
    noise_.pass(time);
  }

  void work(const NextJob& job) {
    std::vector<Position> ready;
    for (const Position position : job.positions) {
      if (game_.search.built.contains(position) || build(position)) ready.push_back(position);
    }
    noise_.start_job();
    JobEvidence& evidence = game_.search.jobs.emplace_back();
    for (int round = 0; round < job.rounds; ++round) {
      std::ranges::shuffle(ready, noise_.random());
      ObservedRound& runs = evidence.rounds.emplace_back();
      for (const Position position : ready) runs.push_back(run(position));
    }
    if (!machine_.keeps_builds) game_.search.built.clear();
  }

  bool build(Position position) {
    ++game_.builds;
    pass(project_.build_cost);
    if (project_.broken.contains(position)) {
      game_.search.unbuildable.insert(position);
      return false;
    }
    std::vector<double>& offsets = offsets_[position];
    while (offsets.size() < project_.metrics.size())
      offsets.push_back(noise_.normal(machine_.layout));
    ages_[position] = 0;
    game_.search.built.insert(position);
    return true;
  }

  ObservedRun run(Position position) {
    ++game_.runs;
    pass(project_.run_cost);
    const double shared = noise_.next_run();
    const bool crashed = noise_.happens(machine_.crash_rate);
    ObservedRun result{.position = position, .age = ages_[position]++};
    for (std::size_t index = 0; index < project_.metrics.size(); ++index) {
      const SimulatedMetric& metric = project_.metrics[index];
      Observation read = metric.mirrored ? result.observations.back() : metric.truth(position);
      if (read.kind == Observation::Kind::Value && metric.mirrored) {
        read.value = 1 / *read.value;
      } else if (read.kind == Observation::Kind::Value && !metric.exact) {
        *read.value *= std::exp(shared + offsets_[position][index] + noise_.normal(machine_.noise));
      }
      result.observations.push_back(crashed ? Observation{Observation::Kind::Failed} : read);
    }
    return result;
  }

  const SimulatedProject& project_;
  SimulatedMachine machine_;
  MachineNoise noise_;
  Game game_;
  std::map<Position, std::vector<double>> offsets_;
  std::map<Position, int> ages_;
};

}  // namespace

void MachineNoise::pass(Duration time) {
  const double kept = std::exp(-time / kWanderMemory);
  speed_ = kept * speed_ + normal(machine_.wander * std::sqrt(1 - kept * kept));
}

void MachineNoise::start_job() {
  if (!machine_.keeps_builds || !machine_.one_machine) make_ = normal(kSpreadOfMachines);
}

double MachineNoise::next_run() {
  if (happens(1 / machine_.burst_runs * (1 - machine_.burst_rate)) && bursting_) {
    bursting_ = false;
  } else if (happens(1 / machine_.burst_runs * machine_.burst_rate)) {
    bursting_ = runs_ >= machine_.quiet_runs;
  }
  double shared = make_ + speed_ + (bursting_ ? machine_.burst_cost * (1 + normal(0.3)) : 0);
  if (happens(machine_.spike_rate))
    shared += std::exponential_distribution(1 / kMeanSpike)(random_);
  ++runs_;
  if (machine_.halves_after && runs_ > *machine_.halves_after) shared += std::log(2);
  return shared;
}

Truth jumping(std::vector<Jump> jumps) {
  return [jumps = std::move(jumps)](Position position) {
    double value = 10;
    for (const Jump& jump : jumps) value *= jump.at <= position ? jump.factor : 1;
    return Observation{Observation::Kind::Value, value};
  };
}

Truth creeping(Truth truth, Position end, double factor) {
  return [truth = std::move(truth), end, factor](Position position) {
    const double progress = static_cast<double>(std::min(position, end)) / static_cast<double>(end);
    return Observation{Observation::Kind::Value,
                       *truth(position).value * std::pow(factor, progress)};
  };
}

Truth reading(std::vector<double> values) {
  return [values = std::move(values)](Position position) {
    return Observation{Observation::Kind::Value, values.at(position)};
  };
}

Game play(const SimulatedProject& project, std::uint64_t seed) {
  return Laboratory(project, seed).play();
}

}  // namespace perfsheriff::bisection
