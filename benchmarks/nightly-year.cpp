// A year of nightlies of 200 series through the daemon's own logic (tests/support/year.h): how many
// issues it files, and how much machine time it spends. Usage: benchmark-nightly-year [SEED...]

#include <array>
#include <cstdio>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "core/base/files.h"
#include "tests/support/year.h"

namespace perfsheriff {
namespace {

// A year, and its targets. In no year may an issue be false.
struct Scenario {
  const char* title;
  YearPlan plan;
  std::optional<double> most_extra_time;  // As a share of the nightlies' own.
  // As shares of the real changes.
  double least_confirmed = 0;
  double least_on_first_night = 0;
};

constexpr std::array<Scenario, 4> kScenarios{{
    {.title = "no change", .most_extra_time = 0.25},
    {.title = "no change, no filter", .plan = {.suite_filters = false}, .most_extra_time = 1},
    {.title = "changes of 10%",
     .plan = {.change_every = 4},
     .least_confirmed = 0.95,
     .least_on_first_night = 0.95},
    {.title = "changes of 10%, no filter",
     .plan = {.suite_filters = false, .change_every = 4},
     .least_confirmed = 0.95},
}};

YearOutcome play(std::size_t scenario, std::uint64_t seed) {
  const fs::path directory =
      fs::temp_directory_path() / fmt::format("perfsheriff-year-{}-{}", ::getpid(), scenario);
  YearPlan plan = kScenarios.at(scenario).plan;
  plan.seed = seed;
  const YearOutcome outcome = simulate_year(plan, directory);
  fs::remove_all(directory);
  return outcome;
}

void print_outcome(const Scenario& scenario, std::uint64_t seed, const YearOutcome& outcome) {
  fmt::print("seed {}, {}: {} machine shifts, {} cases, {} issues, {} of them false", seed,
             scenario.title, outcome.machine_shifts, outcome.cases, outcome.issues,
             outcome.false_issues);
  if (outcome.changes > 0) {
    fmt::print("; {} of {} changes confirmed, {} on their first night\n", outcome.confirmed,
               outcome.changes, outcome.confirmed_on_first_night);
  } else {
    fmt::print("; {:.1f}% more machine time\n", 100 * outcome.extra_machine_time);
  }
  std::fflush(stdout);
}

bool is_on_target(const Scenario& scenario, const YearOutcome& outcome) {
  return outcome.false_issues == 0 &&
         (!scenario.most_extra_time || outcome.extra_machine_time < *scenario.most_extra_time) &&
         outcome.confirmed >= scenario.least_confirmed * outcome.changes &&
         outcome.confirmed_on_first_night >= scenario.least_on_first_night * outcome.changes;
}

// The years share nothing, so they run at the same time.
bool meets_targets(std::uint64_t seed) {
  std::array<std::future<YearOutcome>, kScenarios.size()> years;
  for (std::size_t index = 0; index < years.size(); ++index) {
    years.at(index) = std::async(std::launch::async, play, index, seed);
  }
  bool met = true;
  for (std::size_t index = 0; index < years.size(); ++index) {
    const YearOutcome outcome = years.at(index).get();
    print_outcome(kScenarios.at(index), seed, outcome);
    met &= is_on_target(kScenarios.at(index), outcome);
  }
  return met;
}

}  // namespace
}  // namespace perfsheriff

int main(int argc, char** argv) {
  std::vector<std::string> seeds(argv + 1, argv + argc);
  if (seeds.empty()) seeds = {"1"};
  bool met = true;
  for (const std::string& seed : seeds) met &= perfsheriff::meets_targets(std::stoull(seed));
  fmt::print("{}\n", met ? "All targets are met." : "A target is missed.");
  return met ? 0 : 1;
}
