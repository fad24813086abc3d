// A checkout remembers its runs: a JIT fills its cache, Python writes bytecode, a benchmark leaves
// files behind. Two checkouts that have been run unequally often can then differ although their
// code is the same. A checkout's age is the number of its earlier runs.
//
// There are two defences. Only runs of about the same age can convict a commit, whether or not an
// effect of age has been seen. And once one is seen, each checkout's first runs are left out.
#pragma once

#include <limits>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

bool are_alike_in_age(int one, int other);

inline constexpr int kNeverWarm = std::numeric_limits<int>::max();

// The age from which runs no longer differ from the later runs of the same checkout, or
// kNeverWarm.
int runs_to_warm_up(const Search& search);
Search without_runs_below(Search search, int age);

// Replaces the job by the runs that its checkouts need first, if any: to warm up, or before a check
// to reach the same age.
void prepare_checkouts(const Search& search, NextJob& job);

}  // namespace perfsheriff::bisection
