// A run of a profile job: the suite under `perf`, or else its `profile` command, which leaves a
// trace. Whatever goes wrong is the profile's stated failure, and never the job's fault.
#pragma once

#include <filesystem>

#include "core/model/job.h"
#include "core/model/profile.h"
#include "runner/workspace/command_setting.h"

namespace perfsheriff {

// Whether the workload is profiled by its own `profile` command, which prints no results.
bool writes_trace(const Workload& workload);

std::filesystem::path perf_data_file(const CommandEnvironment& command_env);

// Of a run that ended well.

// Reads the profile of a run that succeeded. Errors are returned in Profile::failure.
Profile read_profile(const Workload& workload, const CommandEnvironment& command_env,
                     const Launch& launch, const std::filesystem::path& log);

}  // namespace perfsheriff
