#pragma once

#include <string>

#include "bot/cli/torchbench/metrics_file.h"

namespace perfsheriff::torchbench {

// 1000 times the geometric mean of reference / measured, over the stable tests of V2's or V3's
// reference YAML. Throws bad input if the run lacks one of them.
double score_of(const MetricsFile& run, const std::string& reference_file);

}  // namespace perfsheriff::torchbench
