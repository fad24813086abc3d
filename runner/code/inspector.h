// Compares the machine code of a job's two builds. It picks the binaries, has objdump and cuobjdump
// disassemble them, and passes the listings to core/code/compare.h.
//
// Measured code wrote those files, so the tools run in its sandbox, with limits on time, memory and
// output. A missing tool or an unreadable file is a remark in the result, and never fails the job.
#pragma once

#include <span>

#include "core/model/code.h"
#include "core/model/job_result.h"
#include "runner/workspace/builder.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff::runner {

// The profiles in `runs`, if there are any, say which functions are hot. They also give the
// binaries, unless a workload has `binaries`.
CodeComparison compare_machine_code(const Job& job, const JobDirectory& directory,
                                    const Builder& builder, const CommandEnvironment& command_env,
                                    std::span<const Run> runs);

}  // namespace perfsheriff::runner
