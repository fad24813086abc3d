#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <utility>

#include "core/formats/benchmark_name.h"

namespace perfsheriff {

// Tracks which target is running, since several targets may have a benchmark of the same name.
class CargoTargets {
 public:
  // Call this for every line, trimmed. The lines must outlive this object.
  void read_line(std::string_view line);
  // Notes that later lines may come from another target, for a harness that does not mark its
  // start.
  void allow_new_target();
  // Qualifies a name with the current target, or with an ordinal if the output names no targets.
  BenchmarkName name_for(std::string_view benchmark);

 private:
  std::string_view program_;
  std::map<std::string_view, std::size_t> numbers_;  // Target numbers, by their "Running" lines.
  std::size_t current_ = 0;
  // For each program and benchmark, the targets that have it, with their ordinals.
  std::map<std::pair<std::string_view, std::string_view>, std::map<std::size_t, std::size_t>> seen_;
};

}  // namespace perfsheriff
