// A year of nightlies of 200 series through the daemon's own logic (tests/support/year.h): how many
// issues it files, and how much machine time it spends. Usage: benchmark-nightly-year [SEED...]

#include <cstdio>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "core/base/files.h"
#include "tests/support/year.h"

namespace perfsheriff {
namespace {

constexpr double kMostExtraTime = 0.25;
constexpr double kMostExtraTimeUnfiltered = 1;
constexpr double kLeastConfirmed = 0.95;
constexpr double kLeastOnFirstNight = 0.95;

YearOutcome run(const char* title, const YearPlan& plan) {
  const fs::path directory =
      fs::temp_directory_path() / fmt::format("perfsheriff-year-{}", ::getpid());
  const YearOutcome outcome = simulate_year(plan, directory);
  fs::remove_all(directory);
  fmt::print("seed {}, {}: {} machine shifts, {} cases, {} issues, {} of them false", plan.seed,
             title, outcome.machine_shifts, outcome.cases, outcome.issues, outcome.false_issues);
  if (outcome.changes > 0) {
    fmt::print("; {} of {} changes confirmed, {} on their first night\n", outcome.confirmed,
               outcome.changes, outcome.confirmed_on_first_night);
  } else {
    fmt::print("; {:.1f}% more machine time\n", 100 * outcome.extra_machine_time);
  }
  std::fflush(stdout);
  return outcome;
}

bool meets_targets(std::uint64_t seed) {
  const YearOutcome quiet = run("no change", {.seed = seed});
  const YearOutcome unfiltered =
      run("no change, no filter", {.seed = seed, .suite_filters = false});
  const YearOutcome changing = run("changes of 10%", {.seed = seed, .change_every = 4});
  const YearOutcome both =
      run("changes of 10%, no filter", {.seed = seed, .suite_filters = false, .change_every = 4});
  return quiet.issues == 0 && quiet.extra_machine_time < kMostExtraTime && unfiltered.issues == 0 &&
         unfiltered.extra_machine_time < kMostExtraTimeUnfiltered && both.false_issues == 0 &&
         both.confirmed >= kLeastConfirmed * both.changes && changing.false_issues == 0 &&
         changing.confirmed_on_first_night >= kLeastOnFirstNight * changing.changes;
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
