// A seeded stretch of nightlies in a Lab, on a machine that behaves as real ones do.
//
// Each benchmark's noise from run to run is Student's t with three degrees of freedom, on a scale
// between 0.3% and 3%. A third as much again lasts for a whole night, and each build has an offset
// of 0.5% from its layout. One run in 50 meets a burst of 5% to 60%. About every 45 nights the
// machine shifts: half of the benchmarks move for good, by up to 15%. The suite's peak memory
// is about 500 MiB, and varies by 1% from run to run. Every two weeks, a maintainer accepts
// the open issues.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace perfsheriff {

struct YearPlan {
  std::uint64_t seed = 1;
  std::size_t series = 200;
  int nights = 365;
  bool suite_filters = true;
  // Every so many nights, one benchmark gets slower by twice the threshold. Zero for never.
  int change_every = 0;
  int sure_shift_on = 0;  // A night on which the machine shifts, besides the random ones.
};

struct YearOutcome {
  int machine_shifts = 0;
  int cases = 0;
  int issues = 0;
  int false_issues = 0;  // With a regression that was not injected, or the wrong commit.
  int changes = 0;
  int confirmed_on_first_night = 0;
  int confirmed = 0;              // On any night.
  double extra_machine_time = 0;  // As a share of the nightlies' own.
};

YearOutcome simulate_year(const YearPlan& plan, const std::filesystem::path& directory);

}  // namespace perfsheriff
