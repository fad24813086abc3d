#include "tests/support/bisection_scenarios.h"

#include <algorithm>
#include <random>

namespace perfsheriff::bisection {
namespace {

constexpr SimulatedMachine kQuiet{.noise = 0.01, .layout = 0.002};
constexpr SimulatedMachine kLoud{.noise = 0.03, .layout = 0.002};
constexpr SimulatedMachine kShared{
    .noise = 0.015, .spike_rate = 0.05, .burst_rate = 0.25, .wander = 0.03, .layout = 0.003};

// The culprits come first.
std::vector<Jump> place_jumps(const Scenario& scenario, std::mt19937_64& random) {
  std::vector<double> factors = scenario.culprits;
  factors.insert(factors.end(), scenario.small_steps.begin(), scenario.small_steps.end());
  std::vector<Jump> jumps;
  while (jumps.size() < factors.size()) {
    const Position at = 1 + random() % scenario.last;
    if (std::ranges::count(jumps, at, &Jump::at) == 0) jumps.push_back({at, factors[jumps.size()]});
  }
  return jumps;
}

SimulatedProject project_of(const Scenario& scenario, const std::vector<Jump>& jumps) {
  const Truth truth = creeping(jumping(jumps), scenario.last, scenario.creep);
  SimulatedProject project{.last = scenario.last,
                           .metrics = {{truth}},
                           .threshold = scenario.threshold,
                           .machine = scenario.machine,
                           .build_cost = scenario.build_cost};
  project.metrics.insert(project.metrics.end(), scenario.mirrors, {.mirrored = true});
  project.metrics.insert(project.metrics.end(), scenario.innocents, {jumping({})});
  return project;
}

BisectVerdict expected_verdict(const Scenario& scenario) {
  if (!scenario.culprits.empty()) return BisectVerdict::Found;
  if (const std::optional<SimulatedBuilds>& builds = scenario.builds) {
    if (builds->outside_size != 0) return BisectVerdict::Dependency;
    if (builds->chance_rate > 0) return BisectVerdict::UnstableBuild;
  }
  return scenario.creep == 1 ? BisectVerdict::NoChange : BisectVerdict::Gradual;
}

struct Ending {
  std::string_view verdict;
  std::vector<Range> culprits;
  Effort effort;
};

Ending play_one(const Scenario& scenario, const SimulatedProject& project,
                std::mt19937_64& random) {
  Ending ending;
  if (!scenario.builds) {
    const Game game = play(project, random());
    for (const ProvenCulprit& culprit : game.verdict.culprits)
      ending.culprits.push_back(culprit.range);
    return {name_of(game.verdict.kind), ending.culprits, {game.builds, game.runs, game.spent}};
  }
  SimulatedBuilds builds = *scenario.builds;
  builds.outside_size *= std::uniform_real_distribution(0.5, 1.5)(random);
  builds.outside_from += std::uniform_int_distribution(0, scenario.outside_spread)(random);
  const Bisection result = play_task(project, builds, random()).result;
  for (const perfsheriff::Culprit& culprit : result.culprits) {
    ending.culprits.push_back({position_of(culprit.parent), position_of(culprit.commits.back())});
  }
  return {name_of(result.verdict), ending.culprits, result.effort};
}

}  // namespace

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all{
      {.name = "obvious", .last = 16, .machine = kLoud, .culprits = {1.3}},
      {.name = "one_commit", .last = 1, .machine = kLoud, .culprits = {1.1}},
      {.name = "long_range", .last = 10'000, .machine = kQuiet, .culprits = {1.08}},
      {.name = "no_noise", .threshold = 0.01, .machine = {.noise = 0}, .culprits = {1.02}},
      {.name = "small_change", .threshold = 0.01, .machine = kQuiet, .culprits = {1.02}},
      {.name = "hundredfold", .threshold = 0.5, .machine = {.noise = 0.2}, .culprits = {100}},
      {.name = "wild_noise", .threshold = 0.1, .machine = {.noise = 0.2}, .culprits = {1.4}},
      {.name = "shared_machine", .threshold = 0.02, .machine = kShared, .culprits = {1.05}},
      {.name = "rough_layout", .machine = {.layout = 0.015}, .culprits = {1.12}},
      {.name = "crashes", .machine = {.noise = 0.02, .crash_rate = 0.3}, .culprits = {0.9}},
      {.name = "partly_undone", .last = 8, .machine = kQuiet, .culprits = {1.3, 0.92}},
      {.name = "four_culprits", .machine = kQuiet, .culprits = {1.1, 1.2, 1.08, 1.5}},
      {.name = "small_steps",
       .machine = kQuiet,
       .culprits = {1.12},
       .small_steps = {1.02, 1.025, 0.98, 1.015}},
      {.name = "step_in_creep", .machine = kQuiet, .culprits = {1.12}, .creep = 1.1},
      {.name = "creep", .machine = kQuiet, .creep = 1.2},
      {.name = "mirrors", .machine = kLoud, .culprits = {1.08}, .mirrors = 7},
      {.name = "many_metrics", .machine = kLoud, .culprits = {1.1}, .innocents = 200},
      {.name = "cheap_builds", .machine = kLoud, .culprits = {1.08}, .build_cost = Duration(1)},
      {.name = "new_machines",
       .machine = {.noise = 0.02, .keeps_builds = false},
       .culprits = {1.1}},
      {.name = "nothing", .threshold = 0.02, .machine = kShared},
      {.name = "nothing_in_many", .machine = kShared, .innocents = 200},
      {.name = "under_threshold", .machine = kQuiet, .small_steps = {1.03}},
  };
  return all;
}

const std::vector<Scenario>& build_scenarios() {
  constexpr BuildHistory kYoung{.steady_builds = 2};
  constexpr BuildHistory kSettled{.steady_builds = 20};
  constexpr BuildHistory kVarying{.varies = true};
  const auto among = [](std::string_view name, Position last, std::vector<double> culprits,
                        SimulatedBuilds builds, Duration build_cost = Duration(300)) {
    const int spread = builds.outside_from > 1 ? 8 : 0;
    return Scenario{.name = name,
                    .last = last,
                    .machine = kQuiet,
                    .culprits = std::move(culprits),
                    .build_cost = build_cost,
                    .builds = std::move(builds),
                    .outside_spread = spread};
  };
  const auto by_chance = [](std::optional<BuildHistory> history) {
    return SimulatedBuilds{.history = history, .chance_rate = 0.25, .chance_size = 0.12};
  };
  // Whatever made the bad end slower, its profile points to the file of every 16th commit.
  const auto profiled = [](SimulatedBuilds builds) {
    builds.changed_file = [](Position at) { return at % 16 == 7 ? "hot.c" : "other.c"; };
    builds.profiled_file = "hot.c";
    return builds;
  };
  static const std::vector<Scenario> all{
      among("steady_builds", 40, {1.2}, {.history = kSettled}),
      among("dependency", 40, {}, {.history = kSettled, .outside_from = 1, .outside_size = 0.2}),
      among("dependency_and_culprit", 40, {1.3},
            {.history = kSettled, .outside_from = 1, .outside_size = 0.2}),
      among("outside_in_mid_search", 100, {1.2},
            {.history = kSettled, .outside_from = 2, .outside_size = 0.2}),
      among("outside_at_a_terminal", 100, {1.2}, {.outside_from = 2, .outside_size = 0.2},
            Duration(1)),
      among("chance_known", 20, {}, by_chance(kVarying)),
      among("chance_young_project", 20, {}, by_chance(kYoung)),
      among("chance_cheap_builds", 6, {}, by_chance(BuildHistory{}), Duration(1)),
      among("chance_and_culprit", 20, {1.4}, by_chance(kVarying), Duration(60)),
      among("scatter_and_culprit", 20, {1.4}, {.history = kVarying, .scatter = 0.04}, Duration(60)),
      among("chance_and_profile", 20, {}, profiled(by_chance(kYoung))),
      among("outside_and_profile", 40, {1.2},
            profiled({.history = kSettled, .outside_from = 2, .outside_size = 0.2})),
      among("cold_checkouts", 40, {1.2}, {.history = kSettled, .cold_runs = 3, .cold_size = 0.5}),
      among("long_warm_up", 40, {1.2}, {.cold_runs = 7, .cold_size = 0.2}),
      among("leftover_files", 40, {1.2}, {.history = kSettled, .growth = 0.02}, Duration(60)),
  };
  return all;
}

Score score(const Scenario& scenario, std::uint64_t seed, int games) {
  std::mt19937_64 random(seed);
  Score total{.games = games};
  for (int played = 0; played < games; ++played) {
    std::vector<Jump> jumps = place_jumps(scenario, random);
    const auto [verdict, culprits, effort] =
        play_one(scenario, project_of(scenario, jumps), random);
    jumps.resize(scenario.culprits.size());
    const bool wrong = std::ranges::any_of(culprits, [&](const Range& range) {
      return range.candidates() > 1 || std::ranges::count(jumps, range.bad, &Jump::at) == 0;
    });
    if (wrong) ++total.wrong_blame;
    if (!wrong && verdict == name_of(expected_verdict(scenario)) &&
        culprits.size() == jumps.size()) {
      ++total.right;
    }
    total.builds += effort.builds;
    total.runs += effort.runs;
    total.spent += effort.time;
  }
  return total;
}

}  // namespace perfsheriff::bisection
