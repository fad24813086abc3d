#pragma once

namespace perfsheriff {

// A value for Workload::gpus: one GPU if the testbed has any, and otherwise none.
constexpr int kGpuIfAny = -1;

}  // namespace perfsheriff
