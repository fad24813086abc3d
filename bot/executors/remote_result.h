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

// Returns the result in `file` if it is a complete answer to `job`, and otherwise a transient
// fault.
//
// A result from another machine is untrusted input, since measured code may have written it. Tasks
// use its numbers as indexes, and would mistake a missing run for a missing benchmark.
JobResult read_remote_result(const std::filesystem::path& file, const Job& job);

// A result that reports a fault of the machine, after which the job is retried.
JobResult transient_fault(std::string why);

}  // namespace perfsheriff
