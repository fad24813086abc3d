// A result from another machine is input like any other: measured code there may have written it.
// Tasks index by what a result says, and would take a missing run for a missing benchmark.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff {

constexpr std::uint64_t kLargestResult = 256 << 20;

// The result in `file` if it answers `job` whole. Anything else gives a fault that may pass.
JobResult read_remote_result(const std::filesystem::path& file, const Job& job);

// A fault of the machine, after which the job is tried again.
JobResult passing_fault(std::string why);

}  // namespace perfsheriff
