// A JobResult is the runner's output for a Job (core/model/job.h). It is stored as JSON
// (core/model/json.cpp), so its field names are fixed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/model/code.h"
#include "core/model/measurement.h"

namespace perfsheriff {

struct BuildOutcome {
  std::size_t build = 0;  // Index into Job::builds.
  Status status = Status::Ok;
  int started = 0;  // How often the command was started: 0 if the build was in the cache.
  Duration duration{0};
  std::string reason;  // For a failure: how it ended, and the tail of its log.
  std::string log;     // The path of the full log.
  std::string commit;  // The commit of a published version, if it reports one.
  Facts packages;      // The installed packages and their versions.
  // The next four fields describe the original build, even if this job took it from the cache.
  Facts tools;        // The compilers, interpreters and flags.
  std::string batch;  // See Job::batch.
  Time made_at;
  Duration made_in{0};
  // On request: the names of the files that its dependency files and debug information mention.
  std::vector<std::string> compiled_sources;
};

// One execution of one workload, and the independent observation in the statistics. A build that
// failed has no runs.
struct Run {
  std::size_t build = 0;     // Index into Job::builds.
  std::size_t workload = 0;  // Index into Job::workloads.
  int round = 0;
  // The process's status. A failed run keeps the results that it completed.
  Status status = Status::Ok;
  std::string reason;
  std::string log;
  int started = 1;       // How often the command was started, repeats included.
  Duration duration{0};  // The duration of the attempt whose results are kept.
  // The cause, if even the last attempt was disturbed. Such a run is weaker evidence, but
  // does not count against the build.
  std::string disturbance;
  std::uint64_t peak_memory = 0;
  std::uint64_t peak_gpu_memory = 0;
  Duration cpu_time{0};
  // These three are taken only on request.
  std::optional<std::uint64_t> instructions;
  std::optional<double> gpu_energy;  // In joules.
  std::optional<std::uint64_t> binary_size;
  Results results;
  Profile profile;
  int earlier_runs = 0;  // How often any job had run this workload in this checkout before.
  // A hash of the build's files that the run read. Empty if it was not requested or is unknown.
  std::string files_read;
};

struct JobResult {
  std::vector<BuildOutcome> builds;
  std::vector<Run> runs;  // In the order in which they ran.
  Facts fingerprint;
  std::vector<Measurement> canaries;
  std::optional<CodeComparison> code;    // If it was requested, and both builds succeeded.
  std::vector<std::string> kept_builds;  // The keys of the builds that the machine holds now.
  // Why the machine could not do the job. This is never evidence about a commit.
  Failure fault;
};

}  // namespace perfsheriff
