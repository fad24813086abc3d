// Runs kernels under Google Benchmark. Each kernel times itself, so that a GPU kernel can use CUDA
// events, and so that preparation is not timed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/catalog.h"

namespace perfsheriff::kernels {

// Passes the command line to Google Benchmark, and returns the arguments that it did not consume.
std::vector<std::string_view> initialize_harness(int argc, char** argv);

// Adds an entry to the `context` of the output.
void describe_run(const std::string& key, const std::string& value);

// Reduces the times to one by `statistic`. `times` must not be empty.
Seconds summarize(std::vector<Seconds> times, Statistic statistic);

// Runs the benchmarks that --benchmark_filter selects. Returns false if any failed.
bool run_benchmarks(const std::vector<Benchmark>& benchmarks, Statistic statistic);

}  // namespace perfsheriff::kernels
