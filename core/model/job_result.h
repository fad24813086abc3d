#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/model/measurement.h"
#include "core/model/profile.h"

namespace perfsheriff {

struct BuildOutcome {
  std::size_t build = 0;  // Index into Job::builds.
  Status status = Status::Ok;
  int started = 0;  // How often the command was started: 0 if the build was in the cache.
  Duration duration{0};
  std::string reason;  // For a failure: how it ended, and the tail of its log.
  std::string log;     // The whole log's path.
  std::string commit;  // Of a published version, if it says.
  Facts packages;      // What its environment holds, with the versions.
  // These four are of the day on which it was made, also if it was in the cache.
  Facts tools;        // The compilers, interpreters and flags.
  std::string batch;  // As Job::batch.
  Time made_at;
  Duration made_in{0};
};

// One process of one workload: the independent observation. A build that failed has no runs.
struct Run {
  std::size_t build = 0;     // Index into Job::builds.
  std::size_t workload = 0;  // Index into Job::workloads.
  int round = 0;
  // Of the process. A failed run keeps the results that it completed.
  Status status = Status::Ok;
  std::string reason;
  std::string log;
  int started = 1;       // How often the command was started, repeats included.
  Duration duration{0};  // Of the start that counts.
  // Why even the last repeat was disturbed. Such a run says less; it is no fault of the build.
  std::string disturbance;
  std::uint64_t peak_memory = 0;
  std::uint64_t peak_gpu_memory = 0;
  Results results;
  Profile profile;
  int earlier_runs = 0;  // Of this workload in this checkout, by any job, before its first start.
  // A hash of the build's files that it read. Empty if that was not asked for, or cannot be told.
  std::string files_read;
};

struct JobResult {
  std::vector<BuildOutcome> builds;
  std::vector<Run> runs;  // In the order in which they ran.
  Facts fingerprint;
  std::vector<Measurement> canaries;
  std::vector<std::string> kept_builds;  // The keys of the builds that the machine holds now.
  // Why the machine could not do the job. It says nothing about any commit.
  std::string fault;
  bool fault_may_pass = false;  // Whether trying again makes sense.
};

}  // namespace perfsheriff
