// What runs do with a build: how often they have used it, and which of its files they read.
#pragma once

#include <functional>
#include <string>

#include "core/model/job.h"
#include "runner/workspace/build_cache.h"

namespace perfsheriff {

// Visits every file of the build, without following symlinks. `visit` may disable the recursion.
void walk_build(const BuildFolder& build,
                const std::function<void(fs::recursive_directory_iterator&)>& visit);

// Counts a run that is about to start.
void count_run(const BuildFolder& build, const Workload& workload);
int run_count(const BuildFolder& build, const Workload& workload);

// Throws try_again if the build's directory is gone. A command that fails for that reason says
// nothing about its commit.
void throw_if_deleted(const BuildFolder& build);

// Finds which of a build's files a run reads. It uses access times, which need no privilege and do
// not slow the run.
class ReadTracker {
 public:
  explicit ReadTracker(BuildFolder build);

  // A hash of the names and contents of the files read since construction. It is the same for two
  // builds that ran the same code. Empty if the file system keeps no access times.
  std::string hash() const;

 private:
  BuildFolder build_;
  bool works_ = true;
};

}  // namespace perfsheriff
