// Linux's `perf`, as a profiler of CPU time.
//
// It always samples `cpu-clock`. That needs no hardware counters, which virtual machines lack, and
// each sample stands for a known time. Shares would make an unchanged function look faster beside
// one that has slowed.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "core/model/profile.h"
#include "core/process/launch.h"

namespace perfsheriff {

// Wraps the command in `perf record`, which writes to `data`. The command's environment stays the
// same. Throws if perf is not installed.
Launch wrap_in_perf(Launch launch, const std::filesystem::path& data);

// Runs `perf report` under the recorded command's account, since measured code could have written
// the file.
std::vector<ProfileEntry> read_recording(Launch recorded, const std::filesystem::path& data,
                                         const std::filesystem::path& log);

// Returns an entry for each line of `perf report`. The names are stable from build to build.
std::vector<ProfileEntry> read_perf_report(std::string_view report);

}  // namespace perfsheriff
