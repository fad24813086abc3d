// Fixed pieces of work, timed before and after a job's runs. They move only when the machine does.
#pragma once

#include <filesystem>
#include <vector>

#include "core/model/measurement.h"
#include "runner/host/testbed.h"

namespace perfsheriff {

// Adds a sample to each canary, whose value is the mean of its samples. Does nothing where
// perfsheriff-kernels is not beside us: canaries explain a change, and no job fails over them.
void sample_canaries(const Lease& lease, const std::filesystem::path& log,
                     std::vector<Measurement>& canaries);

}  // namespace perfsheriff
