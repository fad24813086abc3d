#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/model/build.h"
#include "core/model/job.h"
#include "core/model/measurement.h"
#include "runner/host/testbed.h"

namespace perfsheriff {

// What moves timings when it changes. It is the same for every job of a testbed on an unchanged
// machine, so any difference is news. The folder `memory` saves asking the compiler each time.
Facts fingerprint_of(const Testbed& testbed, const std::optional<std::filesystem::path>& memory);

// Those facts that decide what a build makes of its sources.
Facts toolchain_of(const Facts& fingerprint);

// The versions of the other compilers and interpreters that the build's command names, or that the
// files of its checkout call for.
Facts tools_of(const Build& build, const std::filesystem::path& checkout);

// The rest of a job's fingerprint: today's versions of those tools, and of the ones that its
// benchmark commands name. `checkout` is empty if the build failed.
Facts project_toolchain(const Job& job, const Build& build, const std::filesystem::path& checkout);

}  // namespace perfsheriff
