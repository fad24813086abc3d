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

// The same command in the same environment, recorded to `data`. Throws if there is no `perf`.
Launch under_perf(Launch launch, const std::filesystem::path& data);

// Reads the recording of that launch, under its account, since measured code could write the file.
std::vector<ProfileEntry> read_recording(Launch recorded, const std::filesystem::path& data,
                                         const std::filesystem::path& log);

// An entry for each line of our `perf report`, with names that stay the same from build to build.
std::vector<ProfileEntry> read_perf_report(std::string_view report);

}  // namespace perfsheriff
