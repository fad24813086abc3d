// The machine's fingerprint: its hardware, kernel, settings and toolchain, recorded with each job.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/model/build.h"
#include "core/model/job.h"
#include "core/model/measurement.h"
#include "runner/host/testbed.h"

namespace perfsheriff::runner {

// Reads the facts that affect timings. They are the same for every job of a testbed, so any
// difference means that the machine has changed. `version_cache` is a directory that saves querying
// the compiler's version for each job.
Facts read_fingerprint(const Testbed& testbed,
                       const std::optional<std::filesystem::path>& version_cache);

// The part of a fingerprint that affects what a build produces: the compiler and its flags.
Facts toolchain_facts(const Facts& fingerprint);

// The versions of the other compilers and interpreters that the build command invokes, or that the
// files in its checkout imply.
Facts build_tool_versions(const Build& build, const std::filesystem::path& checkout);

// The rest of a job's fingerprint: the current versions of the build's tools, and of those that the
// benchmark commands invoke. `checkout` is empty if the build failed.
Facts job_tool_versions(const Job& job, const Build& build, const std::filesystem::path& checkout);

}  // namespace perfsheriff::runner
