// The input and the output of `torchbench bisect`, in the formats of TorchBench's bisection.py.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/cli/torchbench/results.h"
#include "bot/model/bisection.h"
#include "bot/model/comparison.h"
#include "core/base/names.h"

namespace perfsheriff::cli::torchbench {

enum class Direction { Increase, Decrease, Both };  // How a test's time changes.
constexpr auto names_of(Direction) { return names("increase", "decrease", "both"); }

// V2's bisection configuration, or V3's regression file.
struct BisectInput {
  std::string path;  // Absolute.
  Version version = Version::V3;
  std::string start;
  std::string end;
  std::string start_version;
  std::string end_version;
  // V2: names of tests or models, where an empty list means all. V3: metric keys.
  std::vector<std::string> tests;
  double timeout_minutes = 120;

  // V2 only.
  double threshold_percent = 0;  // Relative to the smaller of the two values.
  Direction direction = Direction::Both;

  // V3 only.
  std::string userbenchmark;
  std::string target = "pytorch";

  // In V2, this combination of settings asks only for a comparison of the two ends.
  bool is_ab_test() const { return threshold_percent == 100 && direction == Direction::Decrease; }
  // Whether TorchBench would report a change that the engine has found.
  bool reports(const Comparison& effect) const;
};

BisectInput read_bisect_input(const std::string& path);

struct BisectResult {
  std::string json;   // The keys of bisection.py's result, and perfsheriff's verdict.
  std::string issue;  // The issue's body. Empty if no commit is blamed.
};

BisectResult format_bisect_result(const Bisection& bisection, const BisectInput& config,
                                  const std::string& torchbench_branch);

}  // namespace perfsheriff::cli::torchbench
