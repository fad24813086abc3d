// Profiles one run: either under Linux's `perf`, or with the suite's `profile` command, which
// writes a trace. An error is recorded in the profile, and never fails the job.
//
// perf always samples `cpu-clock`. That event needs no hardware counters, which virtual machines
// lack, and each sample stands for a known time. Profiles hold times and not percentages, which
// would make an unchanged function look faster when another has slowed down.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "core/model/job.h"
#include "core/model/measurement.h"
#include "core/process/supervise.h"
#include "runner/workspace/command_environment.h"

namespace perfsheriff {

// Wraps the command in `perf record`, which writes to `data`. The command's environment stays the
// same. Throws if perf is not installed.
LaunchOptions wrap_in_perf(LaunchOptions launch, const std::filesystem::path& data);

// Runs `perf report` under the recorded command's account, since measured code could have written
// the file.
std::vector<ProfileEntry> read_recording(LaunchOptions recorded, const std::filesystem::path& data,
                                         const std::filesystem::path& log);

// Returns an entry for each line of `perf report`. The names are stable from build to build.
std::vector<ProfileEntry> read_perf_report(std::string_view report);

// Whether the workload is profiled by its own `profile` command, which prints no results.
bool writes_trace(const Workload& workload);

std::filesystem::path perf_data_file(const CommandEnvironment& command_env);

// Reads the profile of a run that succeeded. Errors are returned in Profile::failure.
Profile read_profile(const Workload& workload, const CommandEnvironment& command_env,
                     const LaunchOptions& launch, const std::filesystem::path& log);

}  // namespace perfsheriff
