#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/collector.h"

namespace perfsheriff {

struct Catch2Benchmark {
  std::string test_case;
  std::string sections;  // The enclosing sections, as "/outer/inner".
  std::string name;
  std::optional<double> mean_seconds;
  std::string failure;
};

void add_benchmarks(const std::vector<Catch2Benchmark>& benchmarks, Collector& collector);

}  // namespace perfsheriff
