// What Catch2's two reporters share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/collector.h"

namespace perfsheriff {

struct Catch2Benchmark {
  std::string test_case;
  std::string sections;  // Each after a "/".
  std::string name;
  std::optional<double> mean_seconds;
  std::string failure;
};

// Names repeat across test cases, and Catch2 selects only whole test cases.
void add_benchmarks(const std::vector<Catch2Benchmark>& benchmarks, Collector& found);

}  // namespace perfsheriff
