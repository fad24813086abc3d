// Plays the bisection engine through the simulated scenarios.
//
//   benchmark-bisect-accuracy [GAMES [SEED [SCENARIO]]]
//
// Fails if under 97% of all games are right, or over 0.5% blame an innocent commit. The scenarios
// in which builds vary come last, and there one wrong blame fails it.
#include <cstdlib>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "tests/support/bisection_scenarios.h"

using namespace perfsheriff::bisection;

namespace {

constexpr double kLeastRight = 0.97;
constexpr double kMostWrongBlame = 0.005;

void print_row(std::string_view name, const Score& score) {
  const double games = score.games;
  fmt::print("{:<24} {:>6.1f}% {:>10.1f}% {:>7.1f} {:>6.0f} {:>6.2f}\n", name,
             100 * score.right / games, 100 * score.wrong_blame / games, score.builds / games,
             score.runs / games, score.spent.count() / 3600 / games);
}

// `only` is a scenario's name, or empty for all.
Score play_all(std::span<const Scenario> chosen, std::string_view only, std::uint64_t seed,
               int games) {
  Score all;
  for (const Scenario& scenario : chosen) {
    if (games < 1 || (!only.empty() && scenario.name != only)) continue;
    const Score one = score(scenario, seed, games);
    print_row(scenario.name, one);
    all = {all.games + one.games,   all.right + one.right, all.wrong_blame + one.wrong_blame,
           all.builds + one.builds, all.runs + one.runs,   all.spent + one.spent};
  }
  if (all.games > 0) print_row("all of these", all);
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  const int games = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 100;
  const std::uint64_t seed = argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 1;
  const std::string_view only = argc > 3 ? argv[3] : "";
  fmt::print("scenario                   right wrong blame  builds   runs  hours\n");
  const Score all = play_all(scenarios(), only, seed, games);
  const Score of_builds = play_all(build_scenarios(), only, seed, games);
  if (all.games + of_builds.games == 0) {
    fmt::print(stderr, "nothing to play. Usage: {} [GAMES [SEED [SCENARIO]]]\n", argv[0]);
    return 2;
  }
  const bool met = all.right >= kLeastRight * all.games &&
                   all.wrong_blame <= kMostWrongBlame * all.games &&
                   of_builds.right >= kLeastRight * of_builds.games && of_builds.wrong_blame == 0;
  return met ? 0 : 1;
}
