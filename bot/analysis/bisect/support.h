// How many independent builds a step needs before anybody is blamed for it.
//
// More runs of two builds prove that the builds differ, but not that their commits do. Builds can
// come out at one of two levels by chance (link order, profile-guided optimisation, autotuning),
// and a bisection of such builds ends at some commit just as cleanly as a true one. So the step is
// tested against that alternative: each build takes the new level with an unknown probability,
// which is integrated out (a beta-binomial model). Every further build that falls on its own side
// of the step lowers the odds of the alternative.
//
// A step needs at least two builds on each side. It needs more if a nightly raised the alarm on a
// series with little steady history, for 90 days after an `unstable_build`, and when builds are
// cheap. A wrong blame is priced at 40 hours of machine time at a terminal, and at 4,000 hours if
// it would be posted. The builds that this price adds take at most a quarter of the budget.
//
// Such a bisection could end at any commit, so the tolerated error is divided among the commits,
// and one with a larger share needs fewer builds. The shares are usually equal. Larger shares for
// likely culprits (a weighted Bonferroni correction) keep the same bound on the error, but come
// nearer to it: a build that is slow by chance also makes the profile point somewhere. So the
// weights count only for slow builds at a terminal. Few rebuilds are made there anyway, and a
// search with weights blames no more often than one without.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "bot/analysis/bisect/bisect.h"
#include "bot/model/bisection.h"
#include "core/base/clock.h"

namespace perfsheriff::bisection {

// The fraction of the error probability (1 - `bisect.confidence`) that is reserved for differences
// between builds.
constexpr double kBuildsShareOfError = 0.3;
// This part of it is divided among the commits by weight, and the rest evenly.
constexpr double kShareByWeight = 0.5;
constexpr int kMaxRebuilds = 24;

struct BuildCounts {
  int before = 0;  // At the step's old level.
  int after = 0;
};

struct StepSupport {
  BuildCounts builds;
  double share = 1;  // The step's part of the tolerated error.
  double size = 0;   // As a log ratio. Infinite for a failure.
  std::optional<BuildHistory> history;
};

// The value for StepSupport::share. `weights` and `last` are as in Search.
double share_of_error(std::span<const double> weights, Position last, Range step);

// The probability that the builds fell on these two levels by chance, and not because of a commit.
double coincidence_probability(const StepSupport& support);

// The probability that an outside input changed between a step's two builds, by exactly the size of
// a true step elsewhere. `later_builds` is the number of builds made after the first of the two.
double matching_outside_change_probability(int later_builds);

// The error probability above which one more build, at `cost`, is worthwhile. It is at most
// `max_error`. It is lower if builds are cheap, and if the blame would be `posted` in public.
double error_worth_a_build(double max_error, Duration cost, bool posted);

// The rebuilds that would bring the probability of coincidence below `target_error` if they all
// agree. They are at least `least`, and at most `max_extra` beyond those.
BuildCounts plan_rebuilds(StepSupport support, BuildCounts least, double target_error,
                          int max_extra);

}  // namespace perfsheriff::bisection
