// Fixed pieces of work, timed before and after a job's runs. They move only when the machine does.
#pragma once

#include <filesystem>
#include <vector>

#include "core/model/measurement.h"
#include "runner/host/testbed.h"

namespace perfsheriff {

// Times the canaries, and adds a sample to each. A canary's value is the mean of its samples. Does
// nothing if perfsheriff-kernels is not installed beside the runner: canaries only help to explain
// a change, so a job never fails because of them.
void sample_canaries(const Lease& lease, const std::filesystem::path& log,
                     std::vector<Measurement>& canaries);

}  // namespace perfsheriff
