#pragma once

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/model/job.h"
#include "core/model/job_result.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {

// A repository, a workspace and locks of its own, and a job for the built runner.
// Commands find the rig's directory in $RIG.
class Rig {
 public:
  Rig();

  // Each adds to the job. The references hold until the next one is added.
  Build& build(const std::string& command, const TestCommit& commit = {});
  Workload& workload(const std::string& command, const std::string& format = "wall");
  // Gives the runner that many stand-in GPUs, whose state is in $FAKE_NVML.
  void add_gpus(int count);

  // Writes the job to a new directory.
  JobDirectory submit();
  process::Command command(const JobDirectory& directory) const;
  Running start(const JobDirectory& directory) const;
  JobResult finish(const JobDirectory& directory) const;
  // Submits and finishes it, and expects no fault.
  JobResult run();
  std::string fault();

  // A file in the rig's directory, or nothing.
  std::string text(std::string_view name) const;
  bool appears(std::string_view name) const;

  Scratch scratch;
  TestRepo repo;
  Job job;
  Environment environment;

 private:
  int jobs_ = 0;
};

// A command that prints these figures.
std::string print(const std::map<std::string, double>& seconds);
bool is_alive(const std::string& pid);

}  // namespace perfsheriff
