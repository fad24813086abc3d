#pragma once

namespace perfsheriff {

// For Workload::gpus: one GPU if the testbed has any, and else none.
constexpr int kGpuIfAny = -1;

}  // namespace perfsheriff
