// Detects warm-up effects, and keeps them from being blamed on a commit.
//
// Runs leave state in a checkout: a JIT fills its cache, Python writes bytecode, a benchmark leaves
// files behind. Two checkouts of the same code can therefore differ if one has been run more often.
// A checkout's age is the number of its earlier runs.
//
// There are two defences. Only runs of about the same age can prove a culprit, whether or not an
// effect of age has been seen. Once an effect is seen, each checkout's first runs are also left
// out. An effect counts only if it explains the runs better than a busy stretch of the machine
// does.
#pragma once

#include <limits>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

bool have_similar_ages(int one, int other);

inline constexpr int kNeverWarm = std::numeric_limits<int>::max();

// The age from which a checkout's runs no longer differ from its later runs, or kNeverWarm.
int runs_to_warm_up(const Search& search);
Search without_runs_below(Search search, int age);

// Replaces the job by the runs that its checkouts need first, if any: either to warm up, or to
// reach the same age before a candidate is tested against its parent.
void prepare_checkouts(const Search& search, NextJob& job);

}  // namespace perfsheriff::bisection
