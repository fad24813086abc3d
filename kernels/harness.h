// Runs kernels under Google Benchmark. Each kernel times itself, so that a GPU's events can be the
// clock and preparation stays outside.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/catalog.h"

namespace perfsheriff::kernels {

// Lets Google Benchmark take its flags, and returns the other arguments.
std::vector<std::string_view> initialize_harness(int argc, char** argv);

// Adds a fact to the output's context.
void describe_run(const std::string& key, const std::string& value);

// `times` is not empty.
Seconds summarize(std::vector<Seconds> times, Statistic statistic);

// Runs those that --benchmark_filter selects. Returns whether none failed.
bool run_benchmarks(const std::vector<Benchmark>& benchmarks, Statistic statistic);

}  // namespace perfsheriff::kernels
