// What the readers of `cargo bench` share: each of its targets may have a benchmark of one name.
#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <utility>

#include "core/formats/benchmark_name.h"

namespace perfsheriff {

class CargoTargets {
 public:
  // Takes every line, trimmed. The lines must outlive this.
  void read_line(std::string_view line);
  // For a harness that marks no start: what follows may be from another target.
  void allow_new_target();
  // With the current target, or else with a number where the output names no targets.
  BenchmarkName name_for(std::string_view benchmark);

 private:
  std::string_view program_;
  std::map<std::string_view, std::size_t> numbers_;  // Of the targets, by their "Running" lines.
  std::size_t current_ = 0;
  // For each program and benchmark, the targets that have it, with their ordinals.
  std::map<std::pair<std::string_view, std::string_view>, std::map<std::size_t, std::size_t>> seen_;
};

}  // namespace perfsheriff
