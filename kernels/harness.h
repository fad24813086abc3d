// Runs kernels under Google Benchmark. Each kernel times itself, so that a GPU's events can be the
// clock and preparation stays outside. The time reported is that of the median run, not the mean:
// one preemption would move the mean by more than the changes that are being looked for.
#pragma once

#include <vector>

#include "kernels/catalog.h"

namespace perfsheriff::kernels {

// Lets Google Benchmark take its flags, and returns the other arguments.
std::vector<std::string_view> initialize_harness(int argc, char** argv);

// Adds a fact to the output's context.
void describe_run(const std::string& key, const std::string& value);

// Runs those that --benchmark_filter selects. Returns whether none failed.
bool run_benchmarks(const std::vector<Benchmark>& benchmarks);

}  // namespace perfsheriff::kernels
