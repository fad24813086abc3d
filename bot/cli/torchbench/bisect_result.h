#pragma once

#include <string>
#include <vector>

#include "bot/cli/torchbench/bisect_config.h"
#include "bot/domain/bisection.h"

namespace perfsheriff::torchbench {

struct BisectResult {
  std::string json;   // As bisection.py writes it, with our verdict beside its keys.
  std::string issue;  // Empty if no commit is blamed.
};

BisectResult result_of(const Bisection& bisection, const BisectConfig& config,
                       const std::string& torchbench_branch);

}  // namespace perfsheriff::torchbench
