// What differs between the profiles of two builds.
//
// Of hundreds of functions some always differ by chance, so a change is named only if it matters
// to the whole and passes a t-test over the rounds, at an error rate shared among those that
// matter. It is Yuen's, trimmed at one end: a burst only ever slows a run, so each side's slowest
// quarter is set aside.
//
// Most harnesses run a benchmark for a fixed time, so a slower build does fewer iterations: its
// profile is no longer, and what did not change looks faster. Their profiles are first scaled to
// equal work, by the time that they report for an iteration.
#pragma once

#include <span>

#include "bot/domain/profile_difference.h"
#include "core/model/job_result.h"

namespace perfsheriff {

// Fewer runs of a build than this name nothing.
inline constexpr int kFewestProfiles = 4;

// Each run has a profile, and each side at least one run. The suite and cell are left empty.
ProfileDifference compare_profiles(std::span<const Run* const> before,
                                   std::span<const Run* const> after);

}  // namespace perfsheriff
