// Finds the functions that differ between the profiles of two builds.
//
// Among hundreds of functions, some always differ by chance. So a change is reported only if it is
// a relevant part of the run and passes a t-test over the rounds, with a Bonferroni correction over
// the relevant functions. The test is Yuen's, trimmed at one end: a burst only ever slows a run, so
// each side's slowest quarter is trimmed.
//
// Most harnesses run a benchmark for a fixed time, so a slower build does fewer iterations. Its
// profile is then no longer than before, and unchanged functions look faster. Such profiles are
// first scaled to equal work, using the time per iteration that the harness reports.
//
// A Python program has two profiles of the same time: perf's and py-spy's. The result is that of
// the Python functions, unless the change is in the build's own machine code.
#pragma once

#include <span>

#include "bot/model/comparison.h"
#include "core/model/job_result.h"

namespace perfsheriff::analysis {

// With fewer runs of a build than this, no change is reported.
inline constexpr int kFewestProfiles = 4;

// Each run has a profile, and each side at least one run. The suite and cell are left empty.
ProfileDifference compare_profiles(std::span<const Run* const> before,
                                   std::span<const Run* const> after);

}  // namespace perfsheriff::analysis
