#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/cli/torchbench/results.h"
#include "bot/domain/bisection.h"
#include "bot/domain/comparison.h"
#include "core/base/names.h"

namespace perfsheriff::torchbench {

enum class Direction { Increase, Decrease, Both };  // Of the time.
constexpr auto names_of(Direction) { return names("increase", "decrease", "both"); }

// V2's bisection configuration, or V3's regression file.
struct BisectConfig {
  std::string path;  // Absolute.
  Version version = Version::V3;
  std::string start;
  std::string end;
  std::string start_version;
  std::string end_version;
  std::vector<std::string> tests;  // V2: tests or models, and all if empty. V3: metric keys.
  double timeout_minutes = 120;

  // V2 only.
  double threshold_percent = 0;  // Of the smaller of two values.
  Direction direction = Direction::Both;

  // V3 only.
  std::string userbenchmark;
  std::string target = "pytorch";

  // V2's switch for comparing the two ends and no more.
  bool is_ab_test() const { return threshold_percent == 100 && direction == Direction::Decrease; }
  // Whether TorchBench would report a change that the engine has found.
  bool reports(const Comparison& effect) const;
};

BisectConfig read_bisect_config(const std::string& path);

struct BisectResult {
  std::string json;   // As bisection.py writes it, with our verdict beside its keys.
  std::string issue;  // Empty if no commit is blamed.
};

BisectResult result_of(const Bisection& bisection, const BisectConfig& config,
                       const std::string& torchbench_branch);

}  // namespace perfsheriff::torchbench
